#include "run_settings.hpp"

#include "ciorch/git/working_tree.hpp"
#include "ciorch/settings/files.hpp"

#include "../running/workflow_files.hpp"
#include "../terminal/terminal.hpp"
#include "pool_config.hpp"
#include "settings.hpp"

namespace ciorch::cli {
namespace {

std::optional<RepositoryFile> file_of_base_branch(const Selection& selection) {
    const auto tree = git::WorkingTree::find(os::current_path());
    if (!tree.head) return std::nullopt;
    const expr::Value payload =
        selection.payload_file.empty() ? expr::Value() : read_json_object(selection.payload_file);
    const expr::Value& named = payload["pull_request"]["base"]["ref"];
    const std::string branch = named.truthy() ? named.string() : tree.default_branch;
    for (const std::string& ref : {"refs/remotes/origin/" + branch, "refs/heads/" + branch}) {
        if (!tree.git().ask({"rev-parse", "--verify", "--quiet", ref})) continue;
        const auto text = tree.git().ask({"cat-file", "blob", fmt::format("{}:{}", ref, settings::repository_file)});
        if (text) return RepositoryFile{fmt::format("{} of {}", settings::repository_file, branch), *text};
        break;
    }
    if (os::exists(tree.root / settings::repository_file))
        print_warning(fmt::format("{} is not used: a pull request uses the file of {}, which has none",
                                  settings::repository_file, branch));
    return std::nullopt;
}

settings::Values values_of_machine(const PoolChoice& pool) {
    settings::Values values = settings::read_machine_files();
    if (!pool.name.empty()) values.machine = options_of_pool(pool);
    return values;
}

/// For a run that moves to a pool, and for one of ciorch 0.1.0. That has only what its command line gave, and allows
/// containers all that nobody denied, so only its denials count.
void take_given_options(const settings::MachineOptions& earlier, settings::MachineOptions& machine) {
    if (earlier.parallel != 0) machine.parallel = earlier.parallel;
    if (!earlier.gpu_ids.empty()) machine.gpu_ids = earlier.gpu_ids;
    if (!earlier.platforms.empty()) machine.platforms = earlier.platforms;
    const protocol::EnvironmentOptions& from = earlier.environments;
    protocol::EnvironmentOptions& to = machine.environments;
    if (!contains({"", "auto"}, from.isolation)) to.isolation = from.isolation;
    if (!from.network.empty()) to.network = from.network;
    if (from.max_disk != 0) to.max_disk = from.max_disk;
    if (from.max_processes != 0) to.max_processes = from.max_processes;
    if (!from.engine.empty()) to.engine = from.engine;
    if (from.solve_days) to.solve_days = from.solve_days;
    append(to.readable, from.readable);
    append(to.writable, from.writable);
    append(to.hidden, from.hidden);
    to.denies_privileged = to.denies_privileged || from.denies_privileged;
    to.denies_host_mounts = to.denies_host_mounts || from.denies_host_mounts;
    to.provides_conda = to.provides_conda || from.provides_conda;
}

}  // namespace

std::optional<RepositoryFile> repository_file_for(const Selection& selection) {
    if (selection.event.starts_with("pull_request")) return file_of_base_branch(selection);
    const Path file = repository_root(os::current_path()) / settings::repository_file;
    if (!os::exists(file)) return std::nullopt;
    if (!std::filesystem::is_regular_file(file)) throw Error("{} is not a file", settings::repository_file);
    return RepositoryFile{settings::repository_file,
                          value_or_throw(os::read_file(file, settings::largest_settings_file + 1))};
}

settings::Values resolve_settings(const Selection& selection, const GivenSettings& given, const PoolChoice& pool) {
    settings::Values values = values_of_machine(pool);
    if (const auto file = repository_file_for(selection)) {
        for (const std::string& warning : settings::narrow(values, file->name, file->text).warnings)
            print_warning(warning);
    }
    apply_given(given, values);
    return values;
}

settings::Values resolve_settings(const coordinator::RunRequest& earlier, const Execution& execution) {
    const settings::MachineOptions& stored = earlier.machine;
    const bool has_new_pool = !execution.pool.name.empty();
    settings::Values values =
        values_of_machine(has_new_pool ? execution.pool : PoolChoice{stored.pool, stored.pool_file, stored.listen});
    if (earlier.has_resolved_settings && !has_new_pool) {
        values.machine = stored;
    } else {
        take_given_options(stored, values.machine);
    }
    values.skip_platforms = earlier.skip_platforms;
    values.log_cap = earlier.log_cap;
    values.cache_limits = earlier.grant.cache_limits;
    values.artifact_cap = earlier.grant.artifact_cap;
    values.actions_url = earlier.grant.actions_url;
    apply_given(execution.settings, values);
    return values;
}

}  // namespace ciorch::cli
