#include "ciorch/environment/sandbox.hpp"

#include <algorithm>
#include <array>

#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/gpus.hpp"
#include "ciorch/os/system.hpp"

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

}  // namespace

os::SandboxPlan plan_job_sandbox(const HostSettings& settings, Path folder,
                                 const std::optional<std::vector<Gpu>>& gpus) {
    PlanWriter writer(settings, std::move(folder));
    writer.keep_job_apart();
    writer.add(MountKind::writable, "/dev/infiniband");
    return writer.finish(gpu_device_files(gpus));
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
    std::string first_cause;
    for (const bool in_memory : {false, true}) {
        try {
            settings.keeps_changes_in_memory = in_memory;
            const os::Sandbox trial(plan_job_sandbox(settings, folder, {}), {}, [] {});
            os::wait_for(trial.pid());
            settings.uses_sandbox = true;
            break;
        } catch (const Error& error) {
            if (first_cause.empty()) first_cause = error.what();
        }
    }
    os::remove_tree(folder);
    if (!settings.uses_sandbox) return std::unexpected(first_cause);
    return {};
}

}  // namespace ciorch::environment
