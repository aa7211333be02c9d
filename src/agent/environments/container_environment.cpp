// Jobs in a container of Docker or Podman.

#include <array>

#include <unistd.h>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/os/trees.hpp"

#include "../relay.hpp"
#include "../worker.hpp"
#include "kinds.hpp"

namespace ciorch::agent {
namespace {

/// The connection of the container's worker; none when the agent is gone.
os::Fd await_worker(protocol::Channel& agent, int listener, os::Pid engine, int complaints) {
    std::string complaint;
    while (true) {
        const auto ready = os::wait_readable(std::array{listener, complaints, agent.fd()}, std::nullopt);
        if (ready[0]) return os::accept_from(listener);
        if (ready[2] && !agent.receive()) return {};
        if (!ready[1]) continue;
        std::array<char, 4096> piece{};
        const std::size_t count = os::read_some(complaints, piece).value_or(0);
        complaint.append(piece.data(), count);
        if (count > 0) continue;
        const os::ExitStatus status = os::wait_for(engine);
        throw Error("the container does not start: {}",
                    trim(complaint).empty() ? status.describe() : join(nonblank_lines(complaint), " "));
    }
}

class ContainerEnvironment : public JobEnvironment {
public:
    explicit ContainerEnvironment(const JobContext& job) : job_(job) {}

    protocol::Platform obtain() override { return {container_platform(job_), "container"}; }

    void prepare() override {
        site_.isolation = protocol::Isolation::container;
        site_.tool_cache = site_.folder / "_tools";
        site_.loader = environment::container_loader();
        site_.variables = containers_.gpu_variables();
        site_.variables["HOME"] = environment::container_home;
        add_container_variables(job_);
        prepare_mounts();
        set_up_containers(job_, mounts_);
    }

    protocol::JobResult run() override {
        Relay relay(job_.agent, own_.inbox(), job_.means.supplies, job_.errands);
        const os::Fd listener = os::listen_at(worker_socket(own_.inbox()));
        os::Pipe complaints = os::make_pipe();
        const os::Pid engine = os::spawn(containers_.attach(), {complaints.write.get(), complaints.write.get()});
        complaints.write.close();
        os::Fd connection = await_worker(job_.agent, listener.get(), engine, complaints.read.get());
        if (!connection) return {Conclusion::cancelled};
        os::send_parcel(connection.get(), json::write(site_));
        protocol::Channel channel(std::move(connection));
        channel.send(job_.assignment);
        job_.errands.serve_apart(nullptr, job_.shelf);
        protocol::JobResult result = relay.run(channel);
        os::Reaper::kill_descendants();
        check_memory(job_, result);
        return result;
    }

    void save(Failure& failure, const environment::FailedCell& cell, std::uint64_t room) override {
        const std::uint64_t size = containers_.size_of_changes();
        if (job_.errands.secrets.empty()) {
            failure.image_size = size;
        } else if (size > 0) {
            failure.remarks.emplace_back(
                "What the job changed in its container, outside its own folders and $HOME, is not kept, since that "
                "may hold the run's secrets.");
        }
        if (failure.image_size > room) return;
        failure.mounts = mounts_;
        failure.container = containers_.save(
            job_.needs.container, failure.image_size > 0 ? std::optional(cell.image_record()) : std::nullopt);
        failure.container.options = job_.log.masked(failure.container.options);
        for (auto& volume : failure.container.volumes) volume = job_.log.masked(volume);
    }

private:
    void prepare_mounts() {
        constexpr auto writable = os::Mount::Kind::writable;
        const Path home = site_.temp / "_github_home";
        mounts_ = prepare_state_mounts(job_, writable);
        mounts_.insert(mounts_.begin(), {writable, site_.folder});
        mounts_.push_back({writable, environment::container_home, home});
        os::make_folders(home);
        os::make_folders(site_.tool_cache);
        // The container's user is seldom the one who owns these.
        os::write_file(home / ".gitconfig", "[safe]\n\tdirectory = *\n");
        for (const Path& path :
             {site_.folder, site_.workspace, site_.temp, site_.tool_cache, home, own_.inbox(), own_.conda_views()})
            os::open_to_all(path);
    }

    const JobContext& job_;
    protocol::Site& site_ = job_.site;
    const environment::JobContainers& containers_ = job_.errands.containers;
    environment::KeeperFolder own_{site_.job_folder};
    std::vector<os::Mount> mounts_;
};

}  // namespace

std::unique_ptr<JobEnvironment> make_container_environment(const JobContext& job) {
    return std::make_unique<ContainerEnvironment>(job);
}

int enter_container(const ShellContext& shell) {
    const Failure& failure = shell.failure;
    std::vector<os::Mount> mounts = failure.mounts;
    std::erase_if(mounts, [&](const os::Mount& mount) {
        const Path& source = mount.source.empty() ? mount.path : mount.source;
        // The job may have put a link in its folder, which the engine would follow.
        return !os::exists(source) ||
               (os::is_within(source, failure.folder) &&
                !os::is_within(std::filesystem::canonical(source), std::filesystem::canonical(failure.folder)));
    });
    os::open_to_all(failure.folder);
    const os::TemporaryFolder message(environment::KeeperFolder(failure.folder).inbox(), "shell-");
    const Path file = message.path() / "start.json";
    os::write_file(file, json::write(shell.start));
    for (const Path& each : {message.path(), file}) os::open_to_all(each);

    const protocol::Site site{.folder = failure.folder, .job_folder = failure.folder};
    const bool has_terminal = os::terminal_size(STDIN_FILENO) && os::terminal_size(STDOUT_FILENO);
    const environment::JobContainers containers(shell.settings, site, shell.share);
    return shell.foreground.run(containers.prepare_shell(failure.container, mounts, file, has_terminal));
}

}  // namespace ciorch::agent
