#include "ciorch/agent/launcher.hpp"

#include <array>
#include <map>

#include "ciorch/runner/runner.hpp"

namespace ciorch::agent {
namespace {

class Helper {
public:
    Helper(int control, environment::HostSettings settings, const protocol::SuppliesFactory& supplies)
        : control_(control), settings_(std::move(settings)), supplies_(supplies) {}

    void shut_down() {
        for (const auto& [pid, worker] : workers_) os::signal_process(pid, os::Signal::kill);
        for (const auto& [pid, worker] : workers_) os::wait_for(pid);
        os::Reaper::kill_descendants();
        environment::remove_stale_work(settings_.work);
    }

    /// Until the agent closes its end.
    void serve() {
        while (true) {
            const auto ready = os::wait_readable(std::array{control_, reaper_.fd()}, std::nullopt);
            if (ready[1]) bury_workers();
            if (!ready[0]) continue;
            auto order = os::receive_descriptor(control_);
            if (!order) return;
            if (order->second) {
                start(order->first, std::move(order->second));
            } else {
                kill(order->first);
            }
        }
    }

private:
    struct Worker {
        std::int64_t job;
        /// Held until the job's processes are gone, so that the agent does not give away its GPUs before.
        os::Fd socket;
        std::size_t slot;
    };

    std::size_t free_slot() const {
        std::set<std::size_t> taken;
        for (const auto& [pid, worker] : workers_) taken.insert(worker.slot);
        std::size_t slot = 0;
        while (taken.contains(slot)) ++slot;
        return slot;
    }

    void start(std::int64_t job, os::Fd socket) {
        try {
            const std::size_t slot = free_slot();
            const os::Pid pid =
                os::fork_process({socket.get()}, [&] { work(slot, protocol::Channel(std::move(socket))); });
            workers_.emplace(pid, Worker{job, std::move(socket), slot});
        } catch (const Error& error) {
            refuse(protocol::Channel(std::move(socket)), error);
        }
    }

    void kill(std::int64_t job) const {
        for (const auto& [pid, worker] : workers_) {
            if (worker.job == job) os::signal_process(pid, os::Signal::kill);
        }
    }

    void bury_workers() {
        for (const auto& [pid, status] : reaper_.reap()) {
            const auto worker = workers_.extract(pid);
            if (!worker || status.ok()) continue;
            std::set<os::Pid> living;
            for (const auto& other : workers_) living.insert(other.first);
            os::Reaper::kill_descendants(living);
            environment::remove_stale_work(settings_.work);
        }
    }

    static void refuse(protocol::Channel channel, const std::exception& error) {
        channel.send(protocol::JobResult{Conclusion::failure, error.what()});
        channel.flush();
    }

    void work(std::size_t slot, protocol::Channel channel) const {
        try {
            std::optional<protocol::Order> order;
            while (!order && channel.receive()) order = channel.next_order();
            if (!order) return;
            const auto& assignment = std::get<protocol::Assignment>(*order);
            const expr::Value& github = assignment.contexts["github"];
            const std::string& repository = github["repository"].string();
            environment::Host host(settings_, {join({repository, github["workflow"].string(), assignment.cell}, "\n"),
                                               repository, assignment.gpu_ids, slot});
            runner::run_job(assignment, host, *supplies_(assignment), channel);
        } catch (const std::exception& error) {
            refuse(std::move(channel), error);
        }
    }

    int control_;

    environment::HostSettings settings_;
    const protocol::SuppliesFactory& supplies_;
    os::Reaper reaper_;
    std::map<os::Pid, Worker> workers_;
};

}  // namespace

Launcher::Launcher(const Path& work, const Path& tool_cache, const protocol::SuppliesFactory& supplies) {
    os::make_folders(work);
    os::make_folders(tool_cache);
    environment::remove_stale_work(work);

    auto ends = os::make_socket_pair();
    helper_ = os::fork_process({ends.second.get()}, [&] {
        os::detach_from_terminal();
        Helper helper(ends.second.get(), environment::HostSettings::of_this_process(work, tool_cache), supplies);
        try {
            helper.serve();
        } catch (const std::exception&) {
            helper.shut_down();
            throw;
        }
        helper.shut_down();
    });
    control_ = std::move(ends.first);
    prepare_worker();
}

Launcher::~Launcher() {
    control_.close();
    try {
        os::wait_for(helper_);
    } catch (const Error&) {
        return;  // it has been waited for already
    }
}

void Launcher::prepare_worker() {
    if (spare_) return;
    auto [ours, theirs] = os::make_socket_pair();
    if (os::send_descriptor(control_.get(), ++started_, theirs.get())) spare_ = std::move(ours);
}

Launcher::Handle Launcher::take_worker() {
    prepare_worker();
    if (!spare_) throw Error("the agent's helper process is gone");
    return {started_, std::move(spare_)};
}

void Launcher::kill(std::int64_t number) {
    os::send_descriptor(control_.get(), number, -1);
}

}  // namespace ciorch::agent
