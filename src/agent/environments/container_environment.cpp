// Jobs in a container of Docker, Podman or Apptainer.

#include <array>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/apptainer.hpp"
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

/// The worker runs in the container, and calls back to the supervisor.
class ContainerEnvironment : public JobEnvironment {
public:
    using JobEnvironment::JobEnvironment;

    protocol::Platform obtain() override { return {container_platform(job_), "container"}; }

    void prepare() override {
        layout_.isolation = protocol::Isolation::container;
        layout_.tool_cache = layout_.folder / "_tools";
        layout_.loader = environment::container_loader();
        layout_.variables = {{"HOME", std::string(environment::container_home)}};
        prepare_mounts();
        create();
    }

    protocol::JobResult run() override {
        const os::Fd calls = os::listen_at(call_socket(own_.inbox()));
        const os::Fd listener = os::listen_at(worker_socket(own_.inbox()));
        os::Pipe errors = os::make_pipe();
        const os::Pid engine = start({errors.write.get(), errors.write.get()});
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
        check_memory(job_, result, has_killed_for_memory());
        return result;
    }

protected:
    /// Adds the container's variables to the layout, and gets all that start() needs.
    virtual void create() = 0;
    /// The process lasts as long as the container.
    virtual os::Pid start(os::Outputs outputs) = 0;
    virtual bool has_killed_for_memory() const { return false; }

    protocol::JobLayout& layout_ = job_.layout;
    environment::SupervisorFolder own_{layout_.job_folder};
    Path home_folder() const { return layout_.temp / "_github_home"; }

    std::vector<os::Mount> mounts_;

private:
    void prepare_mounts() {
        constexpr auto writable = os::Mount::Kind::writable;
        const Path home = home_folder();
        mounts_ = prepare_state_mounts(job_, writable);
        mounts_.insert(mounts_.begin(), {writable, layout_.folder});
        mounts_.push_back({writable, environment::container_home, home});
        os::make_folders(home);
        os::make_folders(layout_.tool_cache);
        os::write_file(home / ".gitconfig", "[safe]\n\tdirectory = *\n");
    }
};

/// Podman too.
class DockerEnvironment : public ContainerEnvironment {
public:
    using ContainerEnvironment::ContainerEnvironment;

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
    void create() override {
        // The container's user is seldom the one who owns these.
        for (const Path& path : {layout_.folder, layout_.workspace, layout_.temp, layout_.tool_cache, home_folder(),
                                 own_.inbox(), own_.conda_views()})
            os::open_to_all(path);
        layout_.has_own_devices = true;
        layout_.variables.merge(containers_.gpu_variables());
        add_container_variables(job_);
        set_up_containers(job_, mounts_);
    }

    os::Pid start(os::Outputs outputs) override { return os::spawn(containers_.attach(), outputs); }

    const environment::JobContainers& containers_ = job_.host_services.containers;
};

/// Its processes are the supervisor's descendants, so they get the job's CPUs and memory as a sandbox's do.
class ApptainerEnvironment : public ContainerEnvironment {
public:
    ApptainerEnvironment(const JobContext& job, environment::ContainerEngine engine) : ContainerEnvironment(job) {
        environment::check_for_apptainer(job.needs, job.settings, job.assignment);
        container_ = {std::move(engine), {}, job.needs.container["options"].to_string()};
        for (const expr::Value& volume : job.needs.container["volumes"].items())
            container_.volumes.push_back(volume.to_string());
    }

    void save(SavedFailure& failure, const environment::FailedCell& /*cell*/, std::uint64_t /*room*/) override {
        failure.mounts = mounts_;
        failure.container = container_;
        failure.container.options = job_.log.masked(container_.options);
        for (auto& volume : failure.container.volumes) volume = job_.log.masked(volume);
    }

private:
    void create() override {
        layout_.variables.merge(environment::option_variables(job_.needs.container));
        add_container_variables(job_);
        name_own_gpus(job_);
        job_.log.setup().perform("Set up the container", [&] {
            environment::obtain_apptainer_image(container_.engine, job_.needs.container, layout_.job_folder);
            return Json();
        });
    }

    os::Pid start(os::Outputs outputs) override {
        const bool has_gpus = job_.allocation.gpus && !job_.allocation.gpus->empty();
        const os::Command command =
            environment::apptainer_command(container_, layout_.job_folder, mounts_, has_gpus, {"job", own_.inbox()});
        return spawn_within_allocation(job_, command, outputs, has_killed_);
    }

    bool shares_network() const override { return true; }
    bool has_killed_for_memory() const override { return has_killed_ && has_killed_(); }

    environment::SavedContainer container_;
    std::function<bool()> has_killed_;
};

}  // namespace

std::unique_ptr<JobEnvironment> make_container_environment(const JobContext& job) {
    if (auto apptainer = apptainer_for(job)) return std::make_unique<ApptainerEnvironment>(job, std::move(*apptainer));
    return std::make_unique<DockerEnvironment>(job);
}

int enter_container(const ShellContext& shell) {
    const SavedFailure& failure = shell.failure;
    std::vector<os::Mount> mounts = failure.mounts;
    std::erase_if(mounts, [&](const os::Mount& mount) {
        const Path& source = mount.source.empty() ? mount.path : mount.source;
        // The job may have put a link in its folder, which the engine would follow.
        return !os::exists(source) || (os::is_within(source, failure.folder) &&
                                       !os::is_within(os::canonical(source), os::canonical(failure.folder)));
    });
    const os::TemporaryFolder message(environment::SupervisorFolder(failure.folder).inbox(), "shell-");
    const Path file = message.path() / "start.json";
    os::write_file(file, json::write(shell.start));

    if (failure.container.engine.is_apptainer()) {
        const bool has_gpus = shell.allocation.gpus && !shell.allocation.gpus->empty();
        return shell.foreground.run(
            environment::apptainer_command(failure.container, failure.folder, mounts, has_gpus, {"shell", file}));
    }
    for (const Path& each : {Path(failure.folder), message.path(), file}) os::open_to_all(each);
    const protocol::JobLayout layout{.folder = failure.folder, .job_folder = failure.folder};
    const bool has_terminal = os::terminal_size(os::standard_input) && os::terminal_size(os::standard_output);
    const environment::JobContainers containers(shell.settings, layout, shell.allocation);
    return shell.foreground.run(containers.prepare_shell(failure.container, mounts, file, has_terminal));
}

}  // namespace ciorch::agent
