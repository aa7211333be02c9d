#include "machine.hpp"

#include <algorithm>

#include "ciorch/environment/gpus.hpp"
#include "ciorch/environment/sandbox.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/os/topology.hpp"

#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

std::uint64_t cpus_of_largest_node() {
    std::map<unsigned, std::uint64_t> sizes;
    std::uint64_t largest = 0;
    for (const os::Core& core : os::usable_cores()) {
        if (core.node) largest = std::max(largest, sizes[*core.node] += core.cpus.size());
    }
    return largest;
}

void add_paths(const Strings& given, Strings& paths) {
    for (const auto& path : given) {
        if (const std::string real = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
            !contains(paths, real))
            paths.push_back(real);
    }
}

}  // namespace

workflow::Pairs parse_platforms(const Strings& platforms) {
    workflow::Pairs parsed;
    for (const auto& platform : platforms) {
        const auto equals = platform.rfind('=');
        if (equals == std::string::npos || equals == 0 || equals + 1 == platform.size())
            throw Error("--platform takes LABELGLOB=host or LABELGLOB=IMAGE, not '{}'", platform);
        const std::string image = platform.substr(equals + 1);
        parsed.emplace_back(platform.substr(0, equals), image == "host" ? "" : image);
    }
    return parsed;
}

environment::Folders folders_of(const store::Home& home) {
    environment::Folders folders{
        home.work(), home.tools(), home.environments(), {home.state, home.cache}, home.bases()};
    // CIORCH_HOME may be a folder that holds other things, even the home folder.
    if (os::exists(home.state / ".gitignore") && !os::is_within(os::home_folder(), home.state)) return folders;
    folders.state = {home.runs(),         home.sources(), home.caches(),  home.actions(),  home.tools(), home.work(),
                     home.environments(), home.server(),  home.mirrors(), home.received(), home.bases()};
    for (const char* ending : {"", "-wal", "-shm"}) folders.state.emplace_back(home.database().native() + ending);
    return folders;
}

void check_machine_options(const coordinator::MachineOptions& options) {
    const protocol::EnvironmentOptions& environments = options.environments;
    if (!contains({"", "auto", "sandbox", "host"}, environments.isolation))
        throw Error("--isolation takes auto, sandbox or host, not '{}'", environments.isolation);
    for (const auto& [option, paths] :
         {std::pair{"--allow-read", &environments.readable}, {"--allow-write", &environments.writable}}) {
        for (const auto& path : *paths) {
            if (!os::exists(path)) throw Error("{}: there is no {}", option, path);
            if (std::filesystem::canonical(path) == "/")
                throw Error("{} cannot grant all of /; that is --isolation host", option);
        }
    }
    parse_platforms(options.platforms);
    environment::choose_gpus({}, options.gpu_ids, std::nullopt);
}

void apply_machine_options(const coordinator::MachineOptions& given, coordinator::MachineOptions& options) {
    if (given.parallel != 0) options.parallel = given.parallel;
    if (!given.gpu_ids.empty()) options.gpu_ids = given.gpu_ids;
    if (!given.platforms.empty()) options.platforms = given.platforms;
    const protocol::EnvironmentOptions& from = given.environments;
    protocol::EnvironmentOptions& to = options.environments;
    if (!from.isolation.empty()) to.isolation = from.isolation;
    if (!from.engine.empty()) to.engine = from.engine;
    if (!from.base.empty()) to.base = from.base;
    if (!from.bases.empty()) to.bases = from.bases;
    if (!from.ubuntu_mirror.empty()) to.ubuntu_mirror = from.ubuntu_mirror;
    if (!from.ubuntu_keyring.empty()) to.ubuntu_keyring = from.ubuntu_keyring;
    if (!from.network.empty()) to.network = from.network;
    if (from.max_disk != 0) to.max_disk = from.max_disk;
    if (from.max_processes != 0) to.max_processes = from.max_processes;
    if (from.solve_days) to.solve_days = from.solve_days;
    add_paths(from.readable, to.readable);
    add_paths(from.writable, to.writable);
    add_paths(from.hidden, to.hidden);
    to.denies_privileged = to.denies_privileged || from.denies_privileged;
    to.denies_host_mounts = to.denies_host_mounts || from.denies_host_mounts;
    to.provides_conda = to.provides_conda || from.provides_conda;
}

environment::HostSettings prepare_host(const store::Home& home, const protocol::EnvironmentOptions& options) {
    home.create();
    if (home.work().native().contains(' ')) {
        print_warning(
            fmt::format("workspaces are under '{}', and many actions fail on a path with a space; set CIORCH_HOME",
                        home.work().string()));
    }
    auto settings = environment::HostSettings::of_this_process(folders_of(home), options);
    if (options.isolation == "host") return settings;
    for (const Path& folder :
         {home.work(), home.runs(), home.sources(), home.caches(), home.actions(), home.environments()})
        os::make_folders(folder);
    if (const auto trial = environment::try_sandbox(settings); !trial) {
        if (options.isolation == "sandbox") throw Error("--isolation sandbox: {}; see 'ciorch doctor'", trial.error());
        print_warning(
            fmt::format("steps run directly on this machine, with no sandbox: {}; see 'ciorch doctor'", trial.error()));
    }
    return settings;
}

schedule::Machine describe_machine(const coordinator::MachineOptions& options, bool needs_nodes) {
    const StringMap variables = os::environment_variables();
    const auto visible = variables.contains("CUDA_VISIBLE_DEVICES")
                             ? std::optional(value_of(variables, "CUDA_VISIBLE_DEVICES"))
                             : std::nullopt;
    const auto found = environment::discover_gpus().value_or(std::vector<environment::FoundGpu>());
    return {.distribution = os::distribution(),
            .architecture = os::architecture(),
            .slots = options.parallel == 0 ? os::cpu_count() : options.parallel,
            .cpus = os::cpu_count(),
            .memory = os::memory_bytes(),
            .gpus = environment::choose_gpus(found, options.gpu_ids, visible),
            .node_cpus = needs_nodes ? cpus_of_largest_node() : 0,
            .platforms = parse_platforms(options.platforms),
            .hands_out_gpus = !found.empty() || !options.gpu_ids.empty(),
            .has_bases = options.environments.base != "host" && options.environments.isolation != "host"};
}

}  // namespace ciorch::cli
