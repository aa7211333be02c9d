#include "ciorch/environment/sandbox.hpp"

#include <algorithm>
#include <array>

#include "ciorch/environment/claims.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/gpus.hpp"
#include "ciorch/environment/job_folder.hpp"
#include "ciorch/environment/limits.hpp"
#include "ciorch/os/platform.hpp"

#include "bases/base_sandbox.hpp"

namespace ciorch::environment {
namespace {

using MountKind = os::Mount::Kind;

constexpr std::array credentials_in_home{".ssh",
                                         ".gnupg",
                                         ".kube",
                                         ".docker",
                                         ".config/containers",
                                         ".aws",
                                         ".azure",
                                         ".config/gcloud",
                                         ".boto",
                                         ".s3cfg",
                                         ".oci",
                                         ".config/openstack",
                                         ".config/rclone",
                                         ".config/gh",
                                         ".git-credentials",
                                         ".config/git/credentials",
                                         ".pypirc",
                                         ".pgpass",
                                         ".pg_service.conf",
                                         ".postgresql",
                                         ".vault-token",
                                         ".terraform.d/credentials.tfrc.json",
                                         ".cargo/credentials.toml",
                                         ".cache/huggingface/token",
                                         ".cache/huggingface/stored_tokens",
                                         ".local/share/keyrings",
                                         ".local/share/containers",
                                         ".config/ciorch",
                                         ".local/state/ciorch",
                                         ".cache/ciorch"};

/// Sockets of engines, and the files of other jobs' containers.
constexpr std::array private_to_the_system{"/run",
                                           "/etc/ciorch",
                                           "/etc/kubernetes",
                                           "/etc/rancher",
                                           "/var/lib/docker",
                                           "/var/lib/containers",
                                           "/var/lib/containerd",
                                           "/var/lib/kubelet",
                                           "/var/lib/lxd",
                                           "/var/lib/incus",
                                           "/var/snap/lxd/common"};

/// Each names files or sockets, as a list or a URL.
constexpr std::array credential_variables{"DOCKER_HOST",
                                          "DOCKER_CONFIG",
                                          "CONTAINER_HOST",
                                          "SSH_AUTH_SOCK",
                                          "KUBECONFIG",
                                          "GOOGLE_APPLICATION_CREDENTIALS",
                                          "AWS_SHARED_CREDENTIALS_FILE",
                                          "AWS_WEB_IDENTITY_TOKEN_FILE",
                                          "XDG_RUNTIME_DIR"};

/// What programs need of /run.
constexpr std::array system_services{"/run/nvidia/driver", "/run/opengl-driver", "/run/nscd/socket"};

class PlanWriter {
public:
    PlanWriter(const HostSettings& settings, Path folder)
        : settings_(settings), plan_{std::move(folder), settings.keeps_changes_in_memory} {
        if (home_ != "/") add(MountKind::copy_on_write, home_);
        for (const char* name : credentials_in_home) add(MountKind::hidden, home_ / name);
        for (const char* path : private_to_the_system) add(MountKind::hidden, path);
        for (const char* name : credential_variables) {
            for (const auto& path : split(replace_all(os::environment_variable(name), "unix://", ""), ':')) {
                if (!os::is_within(home_, path)) add(MountKind::hidden, path);
            }
        }
        for (const Path& path : settings.folders.state) add(MountKind::hidden, path);
        for (const auto& path : settings.options.hidden) add(MountKind::hidden, path);
        for (const char* path : system_services) add(MountKind::readable, path);
        show_if_covered("/etc/resolv.conf");
    }

    void add(MountKind kind, const Path& path) {
        if (!path.is_absolute() || !os::exists(path)) return;
        std::error_code problem;
        const Path real = std::filesystem::canonical(path, problem);
        if (problem) return;
        if (!real.native().starts_with("/dev/") || real.native().starts_with("/dev/shm/")) {
            plan_.mounts.push_back({kind, real});
        } else if (kind != MountKind::hidden) {
            plan_.devices.push_back(real);
        }
    }

    void keep_job_apart() {
        add(MountKind::hidden, home_ / ".netrc");
        for (const char* path : {"/tmp", "/var/tmp", "/run/lock"}) add(MountKind::scratch, path);
        for (const auto& [name, value] : settings_.variables) {
            if (name != "PATH" && !name.contains("CERT") && !name.contains("_CA")) continue;
            for (const auto& entry : split(value, ':')) show_if_covered(installation_of(entry));
        }
    }

    /// For what the machine's own set-up names in the folders that a sandbox has its own of.
    void show_if_covered(const Path& path) {
        std::error_code problem;
        const std::string real = std::filesystem::canonical(path, problem);
        const bool is_covered = real.starts_with("/run/") || real.starts_with("/tmp/") || real.starts_with("/var/tmp/");
        if (is_covered && !os::is_within(real, home_)) add(MountKind::readable, real);
    }

    /// A base has nothing of the machine but what is granted, and what is hidden in that stays so.
    void drop_all_but_grants() {
        Strings granted = settings_.options.readable;
        append(granted, settings_.options.writable);
        std::erase_if(plan_.mounts, [&](const os::Mount& mount) {
            return mount.kind != MountKind::hidden ||
                   std::ranges::none_of(granted, [&](const auto& path) { return os::is_within(mount.path, path); });
        });
    }

    os::SandboxPlan finish(std::vector<Path> devices) {
        plan_.devices.insert(plan_.devices.end(), devices.begin(), devices.end());
        for (const auto& path : settings_.options.readable) grant(MountKind::readable, path);
        for (const auto& path : settings_.options.writable) grant(MountKind::writable, path);
        return std::move(plan_);
    }

private:
    static Path installation_of(const Path& folder) {
        const Path parent = folder.parent_path();
        const bool is_in_prefix = folder.filename() == "bin" && folder.native().starts_with("/tmp/") &&
                                  parent != "/tmp" && os::exists(parent / "lib");
        return is_in_prefix ? parent : folder;
    }

    /// What is granted is not covered by a sandbox's own folders, but what is hidden in it stays so.
    void grant(MountKind kind, const Path& path) {
        if (kind == MountKind::writable) {
            std::erase_if(plan_.mounts, [&](const os::Mount& mount) {
                return mount.kind != MountKind::hidden && mount.kind != MountKind::writable &&
                       os::is_within(mount.path, path);
            });
        }
        add(kind, path);
    }

    const HostSettings& settings_;
    Path home_ = value_of(settings_.variables, "HOME");
    os::SandboxPlan plan_;
};

os::SandboxPlan plan_view(const HostSettings& settings, Path folder, const std::optional<std::vector<Gpu>>& gpus,
                          bool has_base) {
    PlanWriter writer(settings, std::move(folder));
    writer.keep_job_apart();
    if (has_base) writer.drop_all_but_grants();
    writer.add(MountKind::writable, "/dev/infiniband");
    os::SandboxPlan plan = writer.finish(gpu_device_files(gpus));
    plan.has_own_network = settings.options.network != "host" && settings.network_problem.empty();
    // The kernel's own limit counts threads. It holds what is too quick for SandboxLimits.
    plan.most_tasks = 8 * process_limit(settings.options);
    return plan;
}

std::optional<std::string> try_plan(const os::SandboxPlan& plan) {
    try {
        const os::Sandbox trial(plan, {}, [] {});
        os::wait_for(trial.pid());
        return std::nullopt;
    } catch (const Error& error) {
        return error.what();
    }
}

}  // namespace

os::SandboxPlan plan_job_sandbox(const HostSettings& settings, const JobSandbox& sandbox, const Path& job_folder,
                                 const std::optional<std::vector<Gpu>>& gpus) {
    const SupervisorFolder own(job_folder);
    os::SandboxPlan plan = plan_view(settings, own.sandbox(), gpus, sandbox.base.has_value());
    plan.mounts.insert(plan.mounts.end(), sandbox.mounts.begin(), sandbox.mounts.end());
    plan.work_folder = sandbox.work_folder;
    plan.is_closed_port = [locks = settings.locks, own_ports = sandbox.service_ports](std::uint16_t port) {
        return !contains(own_ports, std::to_string(port)) && Claims::is_port_taken(locks, std::to_string(port));
    };
    std::error_code missing;
    const Path home =
        sandbox.base ? base_home : std::filesystem::canonical(value_of(settings.variables, "HOME"), missing);
    plan.joined = {"/tmp", home.empty() ? "/" : home};
    if (sandbox.base) {
        put_base_in(plan, *sandbox.base, settings);
        if (os::exists(sandbox.tool_layer)) plan.layers.push_back(sandbox.tool_layer);
        equip_base_for_job(plan, *sandbox.base, settings, own.inbox(), gpus && !gpus->empty());
    }
    return plan;
}

Path choose_work_folder(const HostSettings& settings, const JobSandbox& sandbox, const std::string& name) {
    Strings shown = settings.options.readable;
    append(shown, settings.options.writable);
    for (const os::Mount& mount : sandbox.mounts) shown.push_back(mount.path);
    const auto is_free = [&](const Path& folder) {
        if (std::ranges::any_of(shown, [&](const auto& path) { return os::is_within(path, folder); })) return false;
        if (sandbox.base) return true;
        for (Path above = folder.parent_path(); above != "/"; above = above.parent_path()) {
            std::error_code closed;
            if (std::filesystem::is_symlink(above, closed) || (os::exists(above) && !os::can_join(above))) return false;
        }
        return !os::exists(folder);
    };
    // The second is where GitHub has it in a container.
    for (const Path& folder : {Path(base_home) / "work" / name, Path("/__w") / name}) {
        if (is_free(folder)) return folder;
    }
    return {};
}

os::SandboxPlan plan_build_sandbox(const HostSettings& settings, Path folder) {
    // With the GPUs, since conda chooses packages by the driver that it finds.
    return PlanWriter(settings, std::move(folder)).finish(gpu_device_files(std::nullopt));
}

os::SandboxPlan plan_confined_build_sandbox(const HostSettings& settings, Path folder,
                                            const std::vector<Path>& needed) {
    PlanWriter writer(settings, std::move(folder));
    writer.keep_job_apart();
    for (const Path& path : needed) writer.show_if_covered(path);
    return writer.finish(gpu_device_files(std::nullopt));
}

Result<void> try_sandbox(HostSettings& settings) {
    const auto [folder, guard] = hold_shared_folder(settings.folders, "trial-" + os::random_hex(4));
    std::optional<std::string> first_cause;
    for (const bool in_memory : {false, true}) {
        settings.keeps_changes_in_memory = in_memory;
        os::SandboxPlan plan = plan_view(settings, folder, {}, false);
        plan.is_trial = true;
        const auto cause = try_plan(plan);
        if (!first_cause) first_cause = cause;
        settings.uses_sandbox = !cause;
        if (cause && std::exchange(plan.has_own_network, false) && !try_plan(plan)) {
            settings.network_problem = *cause;
            settings.uses_sandbox = true;
        }
        if (settings.uses_sandbox) break;
    }
    os::remove_tree(folder);
    if (!settings.uses_sandbox) return std::unexpected(first_cause.value_or(""));
    return {};
}

}  // namespace ciorch::environment
