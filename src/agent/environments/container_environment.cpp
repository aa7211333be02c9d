// Jobs in a container of Docker or Podman.

#include <array>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/local_socket.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/trees.hpp"

#include "../relay.hpp"
#include "../worker.hpp"
#include "kinds.hpp"

namespace ciorch::agent {
namespace {

/// The connection of the container's worker; none when the agent is gone.
os::Fd await_worker(protocol::JobChannel& agent, int listener, os::Pid engine, int errors) {
    std::string error_text;
    while (true) {
        const auto ready = os::wait_readable(std::array{listener, errors, agent.fd()}, std::nullopt);
        if (ready[0]) return os::accept_from(listener);
        if (ready[2] && !agent.receive()) return {};
        if (!ready[1]) continue;
        std::array<char, 4096> piece{};
        const std::size_t count = os::read_some(errors, piece).value_or(0);
        error_text.append(piece.data(), count);
        if (count > 0) continue;
        const os::ExitStatus status = os::wait_for(engine);
        throw Error("the container does not start: {}",
                    trim(error_text).empty() ? status.describe() : join(nonblank_lines(error_text), " "));
    }
}

class ContainerEnvironment : public JobEnvironment {
public:
    using JobEnvironment::JobEnvironment;

    protocol::Platform obtain() override { return {container_platform(job_), "container"}; }

    void prepare() override {
        layout_.isolation = protocol::Isolation::container;
        layout_.tool_cache = layout_.folder / "_tools";
        layout_.loader = environment::container_loader();
        layout_.variables = containers_.gpu_variables();
        layout_.variables["HOME"] = environment::container_home;
        add_container_variables(job_);
        prepare_mounts();
        set_up_containers(job_, mounts_);
    }

    protocol::JobResult run() override {
        const os::Fd calls = os::listen_at(call_socket(own_.inbox()));
        const os::Fd listener = os::listen_at(worker_socket(own_.inbox()));
        os::Pipe errors = os::make_pipe();
        const os::Pid engine = os::spawn(containers_.attach(), {errors.write.get(), errors.write.get()});
        errors.write.close();
        os::LocalChannel connection(await_worker(job_.agent, listener.get(), engine, errors.read.get()));
        if (connection.fd() < 0) return {Conclusion::cancelled};
        connection.send(json::write(layout_));
        protocol::JobChannel channel(std::move(connection).into_stream());
        job_.worker_has_started = true;
        channel.send(job_.assignment);
        job_.host_services.attach_worker(nullptr, job_.lock_holder);
        protocol::JobResult result = relay(job_, calls.get(), channel);
        os::ProcessTree::kill_descendants();
        check_memory(job_, result);
        return result;
    }

    void save(SavedFailure& failure, const environment::FailedCell& cell, std::uint64_t room) override {
        const std::uint64_t size = containers_.size_of_changes();
        if (job_.host_services.secrets.empty()) {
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
        const Path home = layout_.temp / "_github_home";
        mounts_ = prepare_state_mounts(job_, writable);
        mounts_.insert(mounts_.begin(), {writable, layout_.folder});
        mounts_.push_back({writable, environment::container_home, home});
        os::make_folders(home);
        os::make_folders(layout_.tool_cache);
        // The container's user is seldom the one who owns these.
        os::write_file(home / ".gitconfig", "[safe]\n\tdirectory = *\n");
        for (const Path& path : {layout_.folder, layout_.workspace, layout_.temp, layout_.tool_cache, home,
                                 own_.inbox(), own_.conda_views()})
            os::open_to_all(path);
    }

    protocol::JobLayout& layout_ = job_.layout;
    const environment::JobContainers& containers_ = job_.host_services.containers;
    environment::SupervisorFolder own_{layout_.job_folder};
    std::vector<os::Mount> mounts_;
};

}  // namespace

std::unique_ptr<JobEnvironment> make_container_environment(const JobContext& job) {
    return std::make_unique<ContainerEnvironment>(job);
}

int enter_container(const ShellContext& shell) {
    const SavedFailure& failure = shell.failure;
    std::vector<os::Mount> mounts = failure.mounts;
    std::erase_if(mounts, [&](const os::Mount& mount) {
        const Path& source = mount.source.empty() ? mount.path : mount.source;
        // The job may have put a link in its folder, which the engine would follow.
        return !os::exists(source) ||
               (os::is_within(source, failure.folder) &&
                !os::is_within(std::filesystem::canonical(source), std::filesystem::canonical(failure.folder)));
    });
    os::open_to_all(failure.folder);
    const os::TemporaryFolder message(environment::SupervisorFolder(failure.folder).inbox(), "shell-");
    const Path file = message.path() / "start.json";
    os::write_file(file, json::write(shell.start));
    for (const Path& each : {message.path(), file}) os::open_to_all(each);

    const protocol::JobLayout layout{.folder = failure.folder, .job_folder = failure.folder};
    const bool has_terminal = os::terminal_size(os::standard_input) && os::terminal_size(os::standard_output);
    const environment::JobContainers containers(shell.settings, layout, shell.allocation);
    return shell.foreground.run(containers.prepare_shell(failure.container, mounts, file, has_terminal));
}

}  // namespace ciorch::agent
