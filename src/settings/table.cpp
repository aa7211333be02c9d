#include "ciorch/settings/table.hpp"

#include <algorithm>

namespace ciorch::settings {

std::vector<Setting> table(Values& values) {
    MachineOptions& machine = values.machine;
    protocol::EnvironmentOptions& options = machine.environments;
    // clang-format off
    return {
        // The machine
        {.name = "parallel", .type = Type::count, .form = "N", .target = &machine.parallel,
         .help = "How many cells run at once; by default one for each processor",
         .variable = "CIORCH_PARALLEL", .scope = Scope::machine, .narrowing = Narrowing::lower},
        {.name = "gpu-ids", .type = Type::list, .form = "ID,...", .target = &machine.gpu_ids,
         .help = "The GPUs that jobs may use; by default those that NVML finds",
         .scope = Scope::machine},
        {.name = "platform", .type = Type::list, .form = "LABELGLOB=host|IMAGE", .target = &machine.platforms,
         .help = "Run the jobs whose label matches on this machine or in that image, whichever system the label names",
         .other_key = "platforms"},

        // Sandboxes
        {.name = "isolation", .type = Type::choice, .form = "auto|sandbox|host", .target = &options.isolation,
         .help = "Whether jobs get a sandbox; with auto, ciorch asks on a terminal if it cannot make one",
         .default_value = "auto", .variable = "CIORCH_ISOLATION",
         .narrowing = Narrowing::strict_value, .strict_value = "sandbox"},
        {.name = "allow-read", .type = Type::paths, .form = "PATH", .target = &options.readable,
         .help = "Let sandboxed jobs read a folder or file that is hidden by default"},
        {.name = "allow-write", .type = Type::paths, .form = "PATH", .target = &options.writable,
         .help = "Let sandboxed jobs change a folder or file, or use a socket or device"},
        {.name = "hide", .type = Type::paths, .form = "PATH", .target = &options.hidden,
         .help = "Hide another folder or file from sandboxed jobs"},
        {.name = "network", .type = Type::choice, .form = "own|host", .target = &options.network,
         .help = "Whether each sandbox has its own loopback interface, or shares the machine's network",
         .default_value = "own", .variable = "CIORCH_NETWORK",
         .narrowing = Narrowing::strict_value, .strict_value = "own"},
        {.name = "max-disk", .type = Type::size, .form = "SIZE", .target = &options.max_disk,
         .help = "The most that each sandboxed job may write; by default, or with 0, there is no limit",
         .variable = "CIORCH_MAX_DISK", .takes_zero = true, .narrowing = Narrowing::lower},
        {.name = "max-processes", .type = Type::count, .form = "N", .target = &options.max_processes,
         .help = "The most processes that each sandboxed job may have; 0 means the default",
         .default_value = "4096", .variable = "CIORCH_MAX_PROCESSES", .takes_zero = true,
         .narrowing = Narrowing::lower},

        // Software
        {.name = "base", .type = Type::base, .form = "BASE", .target = &options.base,
         .help = "What ubuntu-* jobs run in: ubuntu, local, host, a tarball or an OCI image; by default the release "
                 "that the label names",
         .variable = "CIORCH_BASE"},
        {.name = "bases", .type = Type::path, .form = "DIR", .target = &options.bases,
         .help = "Where bases are kept; by default beside the caches",
         .variable = "CIORCH_BASES"},
        {.name = "ubuntu-mirror", .type = Type::url, .form = "URL", .target = &options.ubuntu_mirror,
         .help = "Where Ubuntu's packages come from; by default Ubuntu's archive",
         .variable = "CIORCH_UBUNTU_MIRROR"},
        {.name = "ubuntu-keyring", .type = Type::path, .form = "FILE", .target = &options.ubuntu_keyring,
         .help = "The keys that those packages are signed with; by default Ubuntu's",
         .variable = "CIORCH_UBUNTU_KEYRING"},
        {.name = "engine", .type = Type::text, .form = "PROGRAM", .target = &options.engine,
         .help = "The container engine, docker, podman or apptainer; by default the first on the PATH",
         .variable = "CIORCH_ENGINE"},
        {.name = "allow-privileged", .type = Type::grant, .target = &options.denies_privileged,
         .help = "Allow --privileged, and other container options that give access to the machine",
         .default_value = "false", .narrowing = Narrowing::strict_value, .strict_value = "false"},
        {.name = "allow-host-mounts", .type = Type::grant, .target = &options.denies_host_mounts,
         .help = "Allow containers to mount the machine's files",
         .default_value = "false", .narrowing = Narrowing::strict_value, .strict_value = "false"},
        {.name = "conda", .type = Type::toggle, .target = &options.provides_conda,
         .help = "Give $CONDA to all jobs, and not only to those that mention it",
         .default_value = "false"},
        {.name = "solve-days", .type = Type::days, .form = "DAYS", .target = &options.solve_days,
         .help = "Solve a conda specification again after this long",
         .default_value = "7", .variable = "CIORCH_SOLVE_DAYS", .other_key = "solve-after"},

        // Runs
        {.name = "skip-platform", .type = Type::globs, .form = "GLOB", .target = &values.skip_platforms,
         .help = "Leave out the cells that have a label matching this pattern",
         .other_key = "skip-platforms", .scope = Scope::run, .narrowing = Narrowing::add},
        {.name = "github-url", .type = Type::url, .form = "URL", .target = &values.github_url,
         .help = "The address of GitHub, which workflows read as github.server_url",
         .default_value = "https://github.com", .variable = "CIORCH_GITHUB_URL", .scope = Scope::run},
        {.name = "actions-url", .type = Type::text, .form = "URL", .target = &values.actions_url,
         .help = "Where actions come from; by default --github-url",
         .variable = "CIORCH_ACTIONS_URL", .scope = Scope::run},
        {.name = "max-log", .type = Type::size, .form = "SIZE", .target = &values.log_cap,
         .help = "The largest log that is stored for a job",
         .default_value = "1G", .variable = "CIORCH_MAX_LOG", .scope = Scope::run, .narrowing = Narrowing::lower},
        {.name = "max-artifacts", .type = Type::size, .form = "SIZE", .target = &values.artifact_cap,
         .help = "The most space that a job's artifacts may take",
         .default_value = "10G", .variable = "CIORCH_MAX_ARTIFACTS", .scope = Scope::run,
         .narrowing = Narrowing::lower},
        {.name = "max-cache", .type = Type::size, .form = "SIZE", .target = &values.cache_limits.size,
         .help = "The most space that a repository's caches may take",
         .default_value = "10G", .variable = "CIORCH_MAX_CACHE", .scope = Scope::run},
        {.name = "cache-days", .type = Type::days, .form = "DAYS", .target = &values.cache_limits.idle_days,
         .help = "Drop cache entries that were not used for this long",
         .default_value = "7", .variable = "CIORCH_CACHE_DAYS", .scope = Scope::run},
        {.name = "max-failed", .type = Type::size, .form = "SIZE", .target = &values.failed_space,
         .help = "The most space for the workspaces that 'ciorch shell' and --resume use; 0 keeps none",
         .default_value = "5G", .variable = "CIORCH_MAX_FAILED", .scope = Scope::run, .takes_zero = true},
    };
    // clang-format on
}

Setting find(Values& values, std::string_view name) {
    const std::vector<Setting> all = table(values);
    const auto found = std::ranges::find(all, name, &Setting::name);
    if (found == all.end()) throw Error("there is no setting '{}'", name);
    return *found;
}

Strings names_of(std::initializer_list<Scope> scopes) {
    Values unused;
    Strings names;
    for (const Setting& setting : table(unused)) {
        if (std::ranges::count(scopes, setting.scope) > 0) names.emplace_back(setting.name);
    }
    return names;
}

std::string Values::fetch_url() const {
    const std::string url(without_trailing_slashes(actions_url.empty() ? github_url : actions_url));
    return url.contains(':') ? url : os::absolute(url).native();
}

Values defaults() {
    Values values;
    for (const Setting& setting : table(values)) {
        if (!setting.default_value.empty()) setting.set(Strings{std::string(setting.default_value)}, {});
    }
    return values;
}

}  // namespace ciorch::settings
