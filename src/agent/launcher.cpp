#include "ciorch/agent/launcher.hpp"

#include <array>

#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/containers.hpp"

#include "keeper.hpp"

namespace ciorch::agent {
namespace {

class Helper {
public:
    Helper(int control, const environment::HostSettings& settings, const protocol::SuppliesFactory& supplies,
           std::uint64_t space_for_failures)
        : control_(control), settings_(settings), supplies_(supplies), space_for_failures_(space_for_failures) {}

    void shut_down() {
        for (const auto& [pid, keeper] : keepers_) os::signal_process(pid, os::Signal::kill);
        for (const auto& [pid, keeper] : keepers_) os::wait_for(pid);
        os::Reaper::kill_descendants();
        keepers_.clear();
        environment::remove_stale_work(settings_.folders);
    }

    /// Until the agent closes its end.
    void serve() {
        while (true) {
            const auto ready = os::wait_readable(std::array{control_, reaper_.fd()}, std::nullopt);
            if (ready[1]) bury_keepers();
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
    struct Keeper {
        std::int64_t number;
        /// These two are held until the job's processes are gone, so that nobody is given its GPUs before.
        os::Fd socket;
        os::Fd shelf;
        std::size_t slot;
    };

    std::size_t free_slot() const {
        std::set<std::size_t> taken;
        for (const auto& [pid, keeper] : keepers_) taken.insert(keeper.slot);
        std::size_t slot = 0;
        while (taken.contains(slot)) ++slot;
        return slot;
    }

    void start(std::int64_t number, os::Fd socket) {
        try {
            auto shelf = os::make_socket_pair();
            const Post post{settings_, supplies_, free_slot(), shelf.second.get(), space_for_failures_};
            const os::Pid pid =
                os::fork_process({socket.get(), post.shelf}, [&] { keep(post, protocol::Channel(std::move(socket))); });
            keepers_.emplace(pid, Keeper{number, std::move(socket), std::move(shelf.first), post.slot});
        } catch (const Error& error) {
            refuse(protocol::Channel(std::move(socket)), error);
        }
    }

    void kill(std::int64_t number) const {
        for (const auto& [pid, keeper] : keepers_) {
            if (keeper.number == number) os::signal_process(pid, os::Signal::kill);
        }
    }

    void bury_keepers() {
        for (const auto& [pid, status] : reaper_.reap()) {
            const auto keeper = keepers_.extract(pid);
            if (!keeper || status.ok()) continue;
            std::set<os::Pid> living;
            for (const auto& other : keepers_) living.insert(other.first);
            os::Reaper::kill_descendants(living);
            environment::remove_stale_work(settings_.folders);
        }
    }

    static void refuse(protocol::Channel channel, const std::exception& error) {
        channel.send(protocol::JobResult{Conclusion::failure, error.what()});
        channel.flush();
    }

    static void keep(const Post& post, protocol::Channel channel) {
        try {
            os::set_nonblocking(post.shelf);  // nobody reads it
            keep_job(post, channel);
        } catch (const std::exception& error) {
            refuse(std::move(channel), error);
        }
    }

    int control_;
    const environment::HostSettings& settings_;
    const protocol::SuppliesFactory& supplies_;
    std::uint64_t space_for_failures_;
    os::Reaper reaper_;
    std::map<os::Pid, Keeper> keepers_;
};

}  // namespace

Launcher::Launcher(const environment::HostSettings& settings, const protocol::SuppliesFactory& supplies,
                   std::uint64_t space_for_failures) {
    os::make_folders(settings.folders.work);
    os::make_folders(settings.folders.tool_cache);
    environment::remove_leftover_containers(settings.folders);
    environment::remove_stale_work(settings.folders);
    auto ends = os::make_socket_pair();
    helper_ = os::fork_process({ends.second.get()}, [&] {
        os::detach_from_terminal();
        Helper helper(ends.second.get(), settings, supplies, space_for_failures);
        try {
            helper.serve();
        } catch (const std::exception&) {
            helper.shut_down();
            throw;
        }
        helper.shut_down();
    });
    control_ = std::move(ends.first);
    prepare_keeper();
}

Launcher::~Launcher() {
    control_.close();
    try {
        os::wait_for(helper_);
    } catch (const Error&) {
        return;  // it has been waited for already
    }
}

void Launcher::prepare_keeper() {
    if (spare_) return;
    auto [ours, theirs] = os::make_socket_pair();
    if (os::send_descriptor(control_.get(), ++started_, theirs.get())) spare_ = std::move(ours);
}

Launcher::Handle Launcher::take_keeper() {
    prepare_keeper();
    if (!spare_) throw Error("the agent's helper process is gone");
    return {started_, std::move(spare_)};
}

void Launcher::kill(std::int64_t number) {
    os::send_descriptor(control_.get(), number, -1);
}

}  // namespace ciorch::agent
