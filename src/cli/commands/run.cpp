#include <algorithm>

#include "ciorch/git/snapshot.hpp"
#include "ciorch/os/platform.hpp"

#include "../running/execution.hpp"
#include "../running/local_run.hpp"
#include "../running/run_checks.hpp"
#include "../settings/run_settings.hpp"
#include "../settings/settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

using coordinator::Launch;

StringMap substitutes_of(const Strings& actions) {
    StringMap substitutes;
    for (const auto& [repository, folder] : parse_assignments(actions, "--action")) {
        if (std::ranges::count(repository, '/') != 1 || repository.contains('@'))
            throw Error("--action takes OWNER/REPO=DIR, and '{}' is not OWNER/REPO", repository);
        if (!os::is_folder(folder)) throw Error("--action {}: {} is not a folder", repository, folder);
        substitutes[fold_case(repository)] = os::canonical(folder);
    }
    return substitutes;
}

bool has_uncommitted_changes(const git::WorkingTree& tree, const store::Home& home) {
    if (!tree.head) return true;
    const os::TemporaryFolder scratch(home.cache, "changes-");
    return !tree.changes(scratch.path()).empty();
}

/// What all workflows of this command share.
Launch common_launch(const RunOptions& options, const settings::Values& values, const git::WorkingTree& tree) {
    const Path& repository = tree.common_dir.empty() ? tree.root : tree.common_dir;
    Launch launch{{.directory = tree.root,
                   .matrix_terms = options.selection.matrix,
                   .skip_steps = options.skip_steps,
                   .forbids_reuse = options.forbids_reuse,
                   .grant = {.repository = tree.remote_url.contains(':') ? tree.remote_url : repository.string(),
                             .substitutes = substitutes_of(options.actions)}}};
    launch.request.resume = local_resume_request(options.resume, values);
    coordinator::apply_settings(launch.request, values);
    apply(options.execution, launch);
    return launch;
}

}  // namespace

int run(const RunOptions& options) {
    check(options.execution);
    if (options.watches) return watch(options);
    if (!options.server.url.empty()) return run_on_server(options);
    const store::Home home = store::Home::locate();
    settings::Values values = resolve_settings(options.selection, options.execution.settings, options.execution.pool);
    const auto host = settle_machine(home, options.execution.secret_files, values.machine);
    const Path likely_root = repository_root(os::current_path());
    std::optional<LocalRun> local_run;
    LoadedFiles files;
    const auto tree = git::WorkingTree::find(os::current_path(), [&] {
        local_run.emplace(home, options.execution, values, host);
        if (!options.selection.files.empty()) files = load_workflow_files(options.selection.files, likely_root);
    });
    if (files.empty() || tree.root != likely_root) files = load_workflow_files(options.selection.files, tree.root);
    LocalEvent event(tree, options.selection, values.github_url);
    Launch common = common_launch(options, values, tree);
    const auto choices = choose_workflows(
        std::move(files), tree, event, options.selection, values.skip_platforms, [&](const workflow::Origin& origin) {
            return coordinator::read_remote_workflow(origin, home, values.github_url, common, print_warning);
        });
    check_options_against(choices, options);
    if (choices.empty()) return exit_code::success;

    os::Fd source_guard;
    std::string source;
    if (std::ranges::any_of(choices,
                            [&](const Choice& choice) { return needs_source(*choice.workflows, common.request); })) {
        source_guard = coordinator::protect_sources(home);
        const auto snapshot = git::Snapshot::take(tree, home.sources());
        source = snapshot.folder;
        event.set_commit(snapshot.commit);
        common.request.has_uncommitted_changes = !tree.head || snapshot.commit != tree.head->id;
        if (std::ranges::count(choices, "pull_request", &Choice::event) > 0) event.merge_in(snapshot);
    } else if (std::ranges::any_of(
                   choices, [](const Choice& choice) { return coordinator::may_be_baseline(*choice.workflows); })) {
        common.request.has_uncommitted_changes = has_uncommitted_changes(tree, home);
    }
    std::vector<Launch> launches;
    for (const Choice& choice : choices) {
        Launch& launch = launches.emplace_back(common);
        launch.shares_selection = choices.size() > 1;
        // The file may be elsewhere, or one that git ignores.
        if (launch.request.has_uncommitted_changes == false)
            launch.request.has_uncommitted_changes = !tree.git().ask({"cat-file", "-e", "HEAD:" + choice.path});
        launch.request.job_globs = choice.job_globs;
        coordinator::set_event(launch.request, choice.path, event.contexts(*choice.workflow, choice.path, choice.event),
                               tree.default_branch);
        coordinator::set_workflows(launch, choice.workflows, [&] { return source; });
        const expr::Value& github = launch.request.contexts["github"];
        if (!launch.request.grant.source.empty()) {
            const auto snapshot = git::Snapshot::open(launch.request.grant.source);
            snapshot.name_pull_request(github["ref"].string(), github["sha"].string(), snapshot.commit);
        }
    }
    return local_run->run(std::move(launches), [&] { source_guard.close(); });
}

}  // namespace ciorch::cli
