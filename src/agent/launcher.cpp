#include "ciorch/agent/launcher.hpp"

#include <array>
#include <map>

#include "ciorch/runner/runner.hpp"

namespace ciorch::agent {
namespace {

class Helper {
public:
    Helper(int control, Path root, const Path& tool_cache, const protocol::SuppliesFactory& supplies)
        : control_(control),
          root_(std::move(root)),
          settings_(environment::HostSettings::of_this_process(tool_cache)),
          supplies_(supplies) {}
    Helper(const Helper&) = delete;
    Helper& operator=(const Helper&) = delete;
    ~Helper() {
        for (const auto& [pid, worker] : workers_) os::signal_process(pid, os::Signal::kill);
        for (const auto& [pid, worker] : workers_) os::wait_for(pid);
        os::Reaper::kill_descendants();
        os::remove_tree(root_);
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
    };

    Path folder_of(std::int64_t job) const { return root_ / std::to_string(job); }

    void start(std::int64_t job, os::Fd socket) {
        try {
            const os::Pid pid =
                os::fork_process({socket.get()}, [&] { work(job, protocol::Channel(std::move(socket))); });
            workers_.emplace(pid, Worker{job, std::move(socket)});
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
            os::remove_tree(folder_of(worker.mapped().job));
        }
    }

    static void refuse(protocol::Channel channel, const std::exception& error) {
        channel.send(protocol::JobResult{Conclusion::failure, error.what()});
        channel.flush();
    }

    void work(std::int64_t job, protocol::Channel channel) const {
        try {
            environment::Host host(settings_, folder_of(job));
            std::optional<protocol::Order> order;
            while (!order && channel.receive()) order = channel.next_order();
            if (!order) return;
            const auto& assignment = std::get<protocol::Assignment>(*order);
            host.assign(assignment.contexts["github"]["repository"].string(), assignment.gpu_ids);
            runner::run_job(assignment, host, *supplies_(assignment), channel);
        } catch (const std::exception& error) {
            refuse(std::move(channel), error);
        }
    }

    int control_;
    Path root_;
    environment::HostSettings settings_;
    const protocol::SuppliesFactory& supplies_;
    os::Reaper reaper_;
    std::map<os::Pid, Worker> workers_;
};

}  // namespace

void remove_stale_work(const Path& work) {
    if (!os::exists(work)) return;
    std::vector<std::pair<Path, os::Fd>> stale;
    {
        const os::Fd no_newcomers = os::lock(work, os::LockMode::exclusive);
        for (const Path& root : os::list_folder(work)) {
            if (os::Fd claim = os::try_lock(root, os::LockMode::exclusive)) stale.emplace_back(root, std::move(claim));
        }
    }
    for (const auto& each : stale) os::remove_tree(each.first);
}

Launcher::Launcher(const Path& work, const Path& tool_cache, const protocol::SuppliesFactory& supplies) {
    os::make_folders(work);
    os::make_folders(tool_cache);
    remove_stale_work(work);
    os::Fd arrival = os::lock(work, os::LockMode::shared);
    const Path root = os::make_unique_folder(work, "");
    const os::Fd claim = os::lock(root, os::LockMode::exclusive);
    arrival.close();

    auto ends = os::make_socket_pair();
    helper_ = os::fork_process({ends.second.get(), claim.get()}, [&] {
        os::detach_from_terminal();
        Helper(ends.second.get(), root, tool_cache, supplies).serve();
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
