#include <algorithm>

#include "ciorch/environment/gpus.hpp"
#include "ciorch/git/snapshot.hpp"
#include "ciorch/os/platform.hpp"

#include "kinds.hpp"

namespace ciorch::agent {
namespace {

/// Besides the snapshot itself, its repository's objects, and a remote that is a folder of this machine.
std::vector<Path> source_folders(const JobContext& job) {
    const Path source = job.runner_context.storage.source();
    if (source.empty()) return {};
    const git::Snapshot snapshot = git::Snapshot::open(source);
    std::vector<Path> folders = snapshot.all_folders();
    for (const std::string& url : {snapshot.remote_url, job.assignment.contexts["github"]["server_url"].string()}) {
        const Path folder = Path(replace_all(url, "file://", "")).lexically_normal();
        if (folder.is_absolute() && folder != "/" && os::is_folder(folder)) folders.push_back(folder);
    }
    return folders;
}

}  // namespace

std::optional<environment::ContainerEngine> apptainer_for(const JobContext& job) {
    auto engine = environment::ContainerEngine::find(job.settings.options.engine);
    return engine && engine->is_apptainer() ? std::optional(std::move(*engine)) : std::nullopt;
}

std::unique_ptr<JobEnvironment> make_environment(const JobContext& job) {
    if (!job.needs.empty()) os::require_linux("a job with a 'container' or 'services'");
    if (auto pod = environment::Pod::own()) return make_host_environment(job, std::move(pod));
    if (job.needs.has_container()) return make_container_environment(job);
    return job.settings.uses_sandbox ? make_sandbox_environment(job) : make_host_environment(job);
}

int enter_saved_environment(const ShellContext& shell) {
    switch (shell.failure.isolation) {
        case protocol::Isolation::sandbox:
        case protocol::Isolation::base: return enter_sandbox(shell);
        case protocol::Isolation::container: return enter_container(shell);
        case protocol::Isolation::host:
        case protocol::Isolation::pod: break;
    }
    return shell.start.run(shell.settings.variables);
}

std::vector<os::Mount> prepare_state_mounts(const JobContext& job, os::Mount::Kind conda_access) {
    constexpr auto readable = os::Mount::Kind::readable;
    const environment::SupervisorFolder own(job.layout.job_folder);
    for (const Path& folder : {own.root, own.inbox(), own.conda_views(), job.layout.conda_downloads})
        os::make_folders(folder);
    std::vector<os::Mount> mounts{{readable, own.inbox()},
                                  {conda_access, job.host_services.conda.prefixes(), own.conda_views()},
                                  {readable, job.layout.conda_downloads}};
    for (Path& folder : source_folders(job)) mounts.push_back({readable, std::move(folder)});
    return mounts;
}

void set_up_containers(const JobContext& job, const std::vector<os::Mount>& mounts) {
    if (job.needs.empty()) return;
    job.layout.containers = expr::Value::from_json(job.log.setup().perform("Set up containers", [&] {
        return job.host_services.containers.set_up(job.needs, mounts, [&] { return job.host_services.source_files(); })
            .json();
    }));
    job.claims.take_ports(service_ports(job.layout));
}

Strings service_ports(const protocol::JobLayout& layout) {
    Strings ports;
    for (const auto& [name, service] : layout.containers["services"].members()) {
        for (const auto& [inside, outside] : service["ports"].members()) ports.push_back(outside.to_string());
    }
    return ports;
}

void name_own_gpus(const JobContext& job) {
    if (job.allocation.gpus)
        job.layout.variables["CUDA_VISIBLE_DEVICES"] = join(environment::ids_of(*job.allocation.gpus), ",");
}

std::string container_platform(const JobContext& job) {
    const expr::Value& image = job.needs.container["image"];
    return job.log.masked("container:" + (image.truthy() ? image.to_string() : "build"));
}

void add_container_variables(const JobContext& job) {
    for (const auto& [name, value] : job.needs.container["env"].members())
        job.layout.variables[name] = value.to_string();
}

void fail_for_limit(const JobContext& job, protocol::JobResult& result, const std::string& cause) {
    if (result.conclusion == Conclusion::cancelled) return;
    job.log.error(cause);
    result.conclusion = Conclusion::failure;
    result.reason = result.reason.empty() ? cause : fmt::format("{} ({})", cause, result.reason);
}

void check_memory(const JobContext& job, protocol::JobResult& result, bool was_killed) {
    if (job.allocation.memory > 0 && (was_killed || job.host_services.containers.ran_out_of_memory()))
        fail_for_limit(
            job, result,
            "out of memory: a process was killed at the job's limit of " + format_size(job.allocation.memory));
}

}  // namespace ciorch::agent
