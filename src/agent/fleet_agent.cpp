#include "ciorch/agent/fleet_agent.hpp"

#include "ciorch/agent/event_buffer.hpp"
#include "ciorch/agent/local_agent.hpp"
#include "ciorch/base/log.hpp"
#include "ciorch/os/disk.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/protocol/frames.hpp"

#include "job_timers.hpp"
#include "server_connection.hpp"

namespace ciorch::agent {
namespace {

class FleetAgent {
public:
    FleetAgent(Launcher& launcher, FleetOptions fleet) : options_(std::move(fleet)), local_(launcher, loop_) {
        options_.hello.key = os::random_hex(24);
        local_.on_event([this](protocol::JobId job, const protocol::JobEvent& event) {
            if (!options_.pooled || !std::holds_alternative<protocol::JobResult>(event)) {
                buffer_event(job, event);
                return;
            }
            // A backend signals all processes of a job that it takes away, and a step may end before this one hears.
            held_result_ = loop_.after(Duration(200), [this, job, event] { buffer_event(job, event); });
        });
    }

    void work() {
        const auto interrupts = loop_.on_interrupt([this] { interrupt(); });
        examine_machine();
        await_server();
        const ServerConnection connection(loop_, options_.server,
                                          options_.pooled ? protocol::pool_path : protocol::fleet_path,
                                          {.connected = [this](const auto& socket) { greet(socket); },
                                           .received = [this](std::string_view bytes) { receive(bytes); },
                                           .disconnected =
                                               [this] {
                                                   socket_.reset();
                                                   if (std::exchange(is_welcome_, false)) await_server();
                                               },
                                           .refused = [this](const std::string& reason) { refusal_ = reason; }});
        try {
            loop_.run_until([this] { return is_stopped_ || refusal_ || has_drained(); });
        } catch (const std::exception& error) {
            refusal_ = error.what();
        }
        // Before the server gives the jobs to others.
        for (const auto& [job, events] : std::exchange(jobs_, {})) kill(job);
        has_left_ = true;
        loop_.run_until([this] { return local_.is_idle(); });
        send(protocol::DisconnectNotice{"was stopped"});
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
        if (!options_.pooled) return;
        const Duration offline_limit =
            jobs_.empty() ? options_.pooled->idle_offline_limit : options_.pooled->offline_limit;
        absence_ = loop_.after(offline_limit, [this, offline_limit] {
            refusal_ =
                fmt::format("{} has not been reached for {}", options_.server.base_url, format_duration(offline_limit));
        });
    }

    /// A machine whose jobs all fail at once would else be given most of them.
    void examine_machine() {
        std::string problem = os::disk_problem(options_.buffer_folder);
        if (problem.empty()) problem = os::monotonic_now() < fault_until_ ? fault_ : lasting_problem_;
        examiner_ = loop_.after(std::chrono::seconds(2), [this] { examine_machine(); });
        if (problem == std::exchange(options_.hello.problem, problem)) return;
        problem.empty() ? log::info("this agent takes jobs again") : log::warning("this agent {}", problem);
        send(protocol::Condition{problem});
    }

    /// A fault with no cause that can be watched sets the agent aside for a time, which doubles while it lasts.
    void note_result(const protocol::JobResult& result) {
        constexpr Duration shortest_pause = std::chrono::seconds(10);
        constexpr Duration longest_pause = std::chrono::minutes(10);
        if (!result.is_agent_fault) {
            fault_pause_ = {};
        } else if (os::monotonic_now() >= fault_until_) {
            fault_ = "could not start a job: " + result.reason;
            fault_pause_ = std::clamp(2 * fault_pause_, shortest_pause, longest_pause);
            fault_until_ = os::monotonic_now() + fault_pause_;
        }
        examine_machine();
    }

    void interrupt() {
        is_stopped_ = std::exchange(is_interrupted_, true) || options_.pooled.has_value();
        if (!jobs_.empty())
            log::info("{}",
                      is_stopped_ ? "stopping the jobs" : "finishing the jobs first; interrupt again to stop them");
        drain();
    }

    void drain() {
        if (!std::exchange(is_draining_, true)) send(protocol::Drain{});
    }

    void kill(protocol::JobId job) {
        local_.set_paused(job, false);
        local_.send(job, protocol::Cancel{true});
    }

    void greet(const std::shared_ptr<net::WebSocket>& socket) {
        socket_ = socket;
        protocol::Hello hello = options_.hello;
        hello.is_draining = is_draining_;
        for (const auto& [job, events] : jobs_) hello.jobs.push_back(job);
        send(hello);
    }

    void receive(std::string_view bytes) {
        const protocol::ServerMessage message = protocol::read_server_message(bytes);
        if (!has_left_) std::visit([this](const auto& content) { handle(content); }, message);
    }

    void handle(const protocol::Welcome& welcome) {
        std::map<protocol::JobId, EventBuffer> kept;
        for (const auto& [job, count] : welcome.positions) {
            if (auto node = jobs_.extract(job)) kept.insert(std::move(node)).position->second.restart(count);
        }
        for (const auto& [job, events] : std::exchange(jobs_, std::move(kept))) kill(job);
        is_welcome_ = true;
        absence_.reset();
        log::info("connected to {} as {}", options_.server.base_url, options_.hello.name);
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
            cancel->at_once ? kill(message.job) : local_.send(message.job, order);
        } else if (jobs_.try_emplace(message.job, options_.buffer_folder).second) {
            timers_.start(message.job, std::get<protocol::Assignment>(order));
            local_.send(message.job, order);
            if (options_.hello.runs_once) drain();
        }
    }

    void handle(const protocol::Drain& /*drain*/) { is_draining_ = gets_no_more_ = true; }
    void handle(const protocol::DisconnectNotice& disconnect_notice) { refusal_ = disconnect_notice.reason; }

    void buffer_event(protocol::JobId job, const protocol::JobEvent& event) {
        timers_.note(job, event);
        if (const auto* result = std::get_if<protocol::JobResult>(&event)) note_result(*result);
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
            local_.set_paused(job, events.is_full());
        }
    }

    FleetOptions options_;
    std::string lasting_problem_ = options_.hello.problem;
    std::string fault_;
    Duration fault_pause_{};
    Duration fault_until_{};
    os::EventLoop loop_;
    LocalAgent local_;
    JobTimers timers_{loop_, [this](protocol::JobId job, protocol::Cancel cancel) {
                          cancel.at_once ? kill(job) : local_.send(job, cancel);
                      }};
    os::EventLoop::Handle examiner_;
    os::EventLoop::Handle absence_;
    os::EventLoop::Handle held_result_;
    std::map<protocol::JobId, EventBuffer> jobs_;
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

void work_for_server(Launcher& launcher, FleetOptions fleet) {
    FleetAgent(launcher, std::move(fleet)).work();
}

}  // namespace ciorch::agent
