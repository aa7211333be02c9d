#include "launcher_process.hpp"

#include <array>
#include <map>
#include <set>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/containers.hpp"
#include "ciorch/os/linux/sandbox.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"

#include "supervisor.hpp"

namespace ciorch::agent {
namespace {

class LauncherProcess {
public:
    explicit LauncherProcess(const StorageResolver& resolve) : storage_(resolve(settings_.storage)) {
        if (settings_.host.uses_sandbox) os::prepare_for_sandboxes();
    }

    /// Until the agent closes its end.
    void serve() {
        environment::remove_leftover_containers(settings_.host.folders);
        environment::remove_stale_work(settings_.host.folders);
        while (true) {
            const auto ready = os::wait_readable(std::array{control_.fd(), processes_.fd()}, std::nullopt);
            if (ready[1]) reap_supervisors();
            if (!ready[0]) continue;
            auto request = control_.receive();
            if (!request) return;
            if (request->fd) {
                start(request->bytes, std::move(request->fd));
            } else {
                kill(request->bytes);
            }
        }
    }

    void shut_down() {
        for (const auto& [pid, supervisor] : supervisors_) os::signal_process(pid, os::Signal::kill);
        for (const auto& [pid, supervisor] : supervisors_) os::ProcessTree::kill_child(pid);
        os::ProcessTree::kill_descendants();
        supervisors_.clear();
        environment::remove_stale_work(settings_.host.folders);
    }

private:
    struct Child {
        std::string number;
        /// These two stay open until the job's processes are gone, so that no other job gets its GPUs before.
        os::Fd socket;
        os::LocalChannel lock_holder;
        std::size_t slot;
    };

    std::size_t free_slot() const {
        std::set<std::size_t> taken;
        for (const auto& [pid, supervisor] : supervisors_) taken.insert(supervisor.slot);
        std::size_t slot = 0;
        while (taken.contains(slot)) ++slot;
        return slot;
    }

    void start(const std::string& number, os::Fd socket) {
        try {
            auto [ours, theirs] = os::LocalChannel::make_pair();
            const std::size_t slot = free_slot();
            if (uses_exec_) require_same_build(program_, program_time_);
            const os::Pid pid = uses_exec_ ? os::spawn_detached(inside_command(program_, "supervisor"), theirs)
                                           : fork(socket, slot, theirs);
            theirs.close();
            if (uses_exec_ && ours.send(json::write(settings_))) ours.send(std::to_string(slot), socket.get());
            supervisors_.emplace(pid, Child{number, std::move(socket), std::move(ours), slot});
        } catch (const Error& error) {
            protocol::JobChannel channel(std::move(socket));
            channel.send(protocol::JobResult{.reason = error.what(), .is_agent_fault = true});
            channel.flush();
        }
    }

    os::Pid fork(os::Fd& socket, std::size_t slot, const os::LocalChannel& lock_holder) const {
        return os::fork_process({socket.get(), lock_holder.fd()}, [&] {
            protocol::JobChannel channel(std::move(socket));
            supervise_jobs({settings_, storage_, slot, lock_holder}, channel);
        });
    }

    void kill(const std::string& number) const {
        for (const auto& [pid, supervisor] : supervisors_) {
            if (supervisor.number == number) os::signal_process(pid, os::Signal::kill);
        }
    }

    /// Cleans up after those that could not do so themselves.
    void reap_supervisors() {
        for (const auto& [pid, status] : processes_.reap()) {
            const auto ended = supervisors_.extract(pid);
            if (!ended || status.ok()) continue;
            std::set<os::Pid> living;
            for (const auto& other : supervisors_) living.insert(other.first);
            os::ProcessTree::kill_descendants(living);
            environment::remove_stale_work(settings_.host.folders);
        }
    }

    os::LocalChannel control_ = os::LocalChannel::from_parent();
    LauncherSettings settings_ = json::read<LauncherSettings>(control_.expect().bytes);
    protocol::JobStorageFactory storage_;
    bool uses_exec_ = !os::forks_helpers();
    Strings program_ = os::own_program_files().command;
    Timestamp program_time_ = os::modified_at(program_.back());
    os::ProcessTree processes_;
    std::map<os::Pid, Child> supervisors_;
};

}  // namespace

os::Command inside_command(Strings program, const std::string& role) {
    os::Command command{std::move(program), os::environment_variables()};
    append(command.argv, {"inside", role});
    command.env.erase("CIORCH_TOKEN");
    return command;
}

void require_same_build(const Strings& program, Timestamp modified_at) {
    if (os::modified_at(program.back()) != modified_at)
        throw Error("{} was replaced while it ran; restart ciorch to run jobs again", program.back());
}

void run_launcher(const StorageResolver& resolve) {
    LauncherProcess launcher(resolve);
    try {
        launcher.serve();
    } catch (const std::exception&) {
        launcher.shut_down();
        throw;
    }
    launcher.shut_down();
}

void run_supervisor(const StorageResolver& resolve) {
    const auto launcher = os::LocalChannel::from_parent();
    const auto settings = json::read<LauncherSettings>(launcher.expect().bytes);
    auto [slot, socket] = launcher.expect();
    protocol::JobChannel channel(std::move(socket));
    supervise_jobs({settings, resolve(settings.storage), value_or_throw(parse_count(slot)), launcher}, channel);
}

}  // namespace ciorch::agent
