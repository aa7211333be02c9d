#include "ciorch/agent/fleet_agent.hpp"

#include "ciorch/agent/local_agent.hpp"
#include "ciorch/agent/spool.hpp"
#include "ciorch/os/disk.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/protocol/frames.hpp"

#include "dialer.hpp"
#include "job_timers.hpp"

namespace ciorch::agent {
namespace {

class FleetAgent {
public:
    FleetAgent(Launcher& launcher, Membership membership)
        : membership_(std::move(membership)), keepers_(launcher, loop_) {
        membership_.introduction.key = os::random_hex(24);
        keepers_.on_event([this](protocol::JobId job, const protocol::JobEvent& event) {
            if (!membership_.pooled || !std::holds_alternative<protocol::JobResult>(event)) {
                spool(job, event);
                return;
            }
            // An engine signals all processes of a job that it takes away, and a step may end before this one hears of
            // it.
            held_result_ = loop_.after(Duration(200), [this, job, event] { spool(job, event); });
        });
    }

    void work() {
        const auto interrupts = loop_.on_interrupt([this] { interrupt(); });
        examine_disk();
        await_server();
        const Dialer dialer(loop_, membership_.server, membership_.pooled ? protocol::pool_path : protocol::fleet_path,
                            {.connected = [this](const auto& socket) { greet(socket); },
                             .received =
                                 [this](std::string_view bytes) {
                                     std::visit(
                                         [this](const auto& message) {
                                             if (!has_left_) handle(message);
                                         },
                                         protocol::read_server_message(bytes));
                                 },
                             .disconnected =
                                 [this] {
                                     socket_.reset();
                                     if (std::exchange(is_welcome_, false)) await_server();
                                 },
                             .refused = [this](const std::string& reason) { refusal_ = reason; },
                             .tell = membership_.tell});
        try {
            loop_.run_until([this] { return is_stopped_ || refusal_ || has_drained(); });
        } catch (const std::exception& error) {
            refusal_ = error.what();
        }
        // Before the server gives the jobs to others.
        for (const auto& [job, events] : std::exchange(jobs_, {})) kill(job);
        has_left_ = true;
        loop_.run_until([this] { return keepers_.is_idle(); });
        send(protocol::Farewell{"was stopped"});
        if (socket_) socket_->close();
        if (refusal_) throw Error("{}", *refusal_);
    }

private:
    bool has_drained() const { return is_draining_ && jobs_.empty() && (gets_no_more_ || !socket_); }

    void send(const protocol::AgentMessage& message) const {
        if (socket_) socket_->send(protocol::to_bytes(message));
    }

    /// A pool's machine costs something, and its server may never come back.
    void await_server() {
        if (!membership_.pooled) return;
        const Duration patience = jobs_.empty() ? membership_.pooled->idle_patience : membership_.pooled->patience;
        absence_ = loop_.after(patience, [this, patience] {
            refusal_ =
                fmt::format("{} has not been reached for {}", membership_.server.base_url, format_duration(patience));
        });
    }

    /// A machine whose jobs all fail at once would else be given most of them.
    void examine_disk() {
        const std::string problem = os::is_disk_full(membership_.spool_folder) ? "has a full disk" : lasting_problem_;
        if (problem != std::exchange(membership_.introduction.problem, problem)) send(protocol::Condition{problem});
        examiner_ = loop_.after(std::chrono::seconds(2), [this] { examine_disk(); });
    }

    void interrupt() {
        is_stopped_ = std::exchange(is_interrupted_, true) || membership_.pooled.has_value();
        if (!jobs_.empty())
            membership_.tell(is_stopped_ ? "stopping the jobs"
                                         : "finishing the jobs first; interrupt again to stop them");
        drain();
    }

    void drain() {
        if (!std::exchange(is_draining_, true)) send(protocol::Drain{});
    }

    void kill(protocol::JobId job) {
        keepers_.set_paused(job, false);
        keepers_.send(job, protocol::Cancel{true});
    }

    void greet(const std::shared_ptr<net::WebSocket>& socket) {
        socket_ = socket;
        protocol::Hello hello = membership_.introduction;
        hello.is_draining = is_draining_;
        for (const auto& [job, events] : jobs_) hello.jobs.push_back(job);
        send(hello);
    }

    void handle(const protocol::Welcome& welcome) {
        std::map<protocol::JobId, Spool> kept;
        for (const auto& [job, count] : welcome.positions) {
            if (auto node = jobs_.extract(job)) kept.insert(std::move(node)).position->second.restart(count);
        }
        for (const auto& [job, events] : std::exchange(jobs_, std::move(kept))) kill(job);
        is_welcome_ = true;
        absence_.reset();
        membership_.tell(
            fmt::format("connected to {} as {}", membership_.server.base_url, membership_.introduction.name));
        send_events();
    }

    void handle(const protocol::Stored& stored) {
        for (const auto& [job, count] : stored.positions) {
            const auto found = jobs_.find(job);
            if (found == jobs_.end()) continue;
            found->second.release(count);
            if (found->second.is_done()) jobs_.erase(found);
        }
        send_events();
    }

    void handle(const protocol::JobOrder& message) {
        std::string_view frames = message.frames;
        const protocol::Order order = protocol::take_order(frames).value();
        if (const auto* cancel = std::get_if<protocol::Cancel>(&order)) {
            timers_.note_cancelled(message.job);
            cancel->at_once ? kill(message.job) : keepers_.send(message.job, order);
        } else if (jobs_.try_emplace(message.job, membership_.spool_folder).second) {
            timers_.start(message.job, std::get<protocol::Assignment>(order));
            keepers_.send(message.job, order);
            if (membership_.introduction.runs_once) drain();
        }
    }

    void handle(const protocol::Drain& /*drain*/) { is_draining_ = gets_no_more_ = true; }
    void handle(const protocol::Farewell& farewell) { refusal_ = farewell.reason; }

    void spool(protocol::JobId job, const protocol::JobEvent& event) {
        timers_.note(job, event);
        if (std::holds_alternative<protocol::JobResult>(event)) examine_disk();
        const auto found = jobs_.find(job);
        if (found == jobs_.end()) return;
        found->second.add(event);
        // Once for all that is read in this turn of the loop.
        if (!sender_) sender_ = loop_.after({}, [this] { send_events(); });
    }

    void send_events() {
        sender_.reset();
        for (auto& [job, events] : jobs_) {
            while (is_welcome_) {
                protocol::Events batch = events.take();
                if (batch.frames.empty()) break;
                batch.job = job;
                send(std::move(batch));
            }
            keepers_.set_paused(job, events.is_full());
        }
    }

    Membership membership_;
    std::string lasting_problem_ = membership_.introduction.problem;
    os::EventLoop loop_;
    LocalAgent keepers_;
    JobTimers timers_{loop_, [this](protocol::JobId job, protocol::Cancel cancel) {
                          cancel.at_once ? kill(job) : keepers_.send(job, cancel);
                      }};
    os::EventLoop::Handle examiner_;
    os::EventLoop::Handle absence_;
    os::EventLoop::Handle held_result_;
    std::map<protocol::JobId, Spool> jobs_;
    std::shared_ptr<net::WebSocket> socket_;
    os::EventLoop::Handle sender_;
    bool is_welcome_ = false;
    bool is_interrupted_ = false;
    bool is_draining_ = false;
    bool gets_no_more_ = false;
    bool is_stopped_ = false;
    bool has_left_ = false;
    std::optional<std::string> refusal_;
};

}  // namespace

void work_for_server(Launcher& launcher, Membership membership) {
    FleetAgent(launcher, std::move(membership)).work();
}

}  // namespace ciorch::agent
