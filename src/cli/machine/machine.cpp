#include "machine.hpp"

#include <algorithm>

#include "ciorch/environment/gpus.hpp"
#include "ciorch/environment/sandbox.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/topology.hpp"

#include "../settings/given_settings.hpp"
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

/// Whether the user is at a terminal, and says yes.
bool agrees(const std::string& question) {
    if (!os::can_ask_user()) return false;
    print_error(question + " [y/N] ");
    std::string answer;
    for (char c = 0; os::read_some(os::standard_input, {&c, 1}) == 1U && c != '\n';) answer += c;
    return contains_ignoring_case({"y", "yes"}, trim(answer));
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
    folders.state = {home.runs(),  home.sources(),      home.caches(),   home.actions(), home.tools(),
                     home.work(),  home.environments(), home.server(),   home.mirrors(), home.received(),
                     home.bases(), home.logins(),       home.transfers()};
    for (const char* ending : {"", "-wal", "-shm"}) folders.state.emplace_back(home.database().native() + ending);
    return folders;
}

void check_machine_options(const settings::MachineOptions& options) {
    settings::Values values{options};
    check_paths(values, settings::names_of({settings::Scope::job}));
    parse_platforms(options.platforms);
    environment::choose_gpus({}, options.gpu_ids, std::nullopt);
}

void hide_files(const Strings& files, protocol::EnvironmentOptions& options) {
    for (const std::string& file : files) {
        if (!std::filesystem::is_regular_file(file)) continue;
        if (const std::string real = os::canonical(file); !contains(options.hidden, real))
            options.hidden.push_back(real);
    }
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
        const std::string problem =
            fmt::format("{}: {}{}", no_sandbox, trial.error(), os::has_linux_features() ? "; see 'ciorch doctor'" : "");
        if (options.isolation == "sandbox" ||
            !agrees(fmt::format("ciorch: {}\nLet the steps run directly on this machine, and change it?", problem)))
            throw Error("{}. Steps run directly on this machine, and change it, only with --isolation host", problem);
        settings.options.isolation = "host";
    }
    return settings;
}

schedule::Machine describe_machine(const settings::MachineOptions& options, bool needs_nodes) {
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
            .isolates = options.environments.isolation != "host",
            .has_bases = os::has_linux_features() && options.environments.base != "host" &&
                         options.environments.isolation != "host"};
}

}  // namespace ciorch::cli
