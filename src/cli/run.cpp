#include <algorithm>

#include "ciorch/base/glob.hpp"
#include "ciorch/builtin/actions.hpp"
#include "ciorch/coordinator/mirror.hpp"
#include "ciorch/git/snapshot.hpp"

#include "choice.hpp"
#include "engine.hpp"
#include "settings.hpp"
#include "terminal.hpp"
#include "workflow_files.hpp"

namespace ciorch::cli {
namespace {

using coordinator::Launch;

/// Any action but the built-in ones for caches and artifacts may be, or hold, a checkout.
bool needs_source(const std::vector<workflow::Step>& steps, const coordinator::RunRequest& request) {
    return std::ranges::any_of(steps, [&](const workflow::Step& step) {
        if (step.kind != workflow::StepKind::uses) return needs_source(step.parallel, request);
        const auto skips_it = [&](const auto& glob) { return matches_wildcard(glob, step.uses); };
        const workflow::Uses uses = value_or_throw(workflow::Uses::parse(step.uses));
        const bool is_builtin =
            builtin::find(uses) != nullptr && !request.grant.substitutes.contains(fold_case(uses.repository));
        return std::ranges::none_of(request.skip_steps, skips_it) && (!is_builtin || uses.names("actions/checkout"));
    });
}

bool needs_source(const Choice& choice, const coordinator::RunRequest& request) {
    return std::ranges::any_of(choice.workflows->workflows(), [&](const auto& named) {
        return std::ranges::any_of(named.second->jobs, [&](const workflow::Job& job) {
            return job.body.may_name_files() || needs_source(job.body.steps, request);
        });
    });
}

StringMap substitutes_of(const Strings& actions) {
    StringMap substitutes;
    for (const auto& [repository, folder] : parse_assignments(actions, "--action")) {
        if (std::ranges::count(repository, '/') != 1 || repository.contains('@'))
            throw Error("--action takes OWNER/REPO=DIR, and '{}' is not OWNER/REPO", repository);
        if (!os::is_folder(folder)) throw Error("--action {}: {} is not a folder", repository, folder);
        substitutes[fold_case(repository)] = std::filesystem::canonical(folder);
    }
    return substitutes;
}

/// What all workflows of this command share.
Launch common_launch(const RunOptions& options, const git::WorkingTree& tree) {
    const Path& repository = tree.common_dir.empty() ? tree.root : tree.common_dir;
    std::string actions_url(
        without_trailing_slashes(options.actions_url.empty() ? options.selection.github_url : options.actions_url));
    if (!actions_url.contains(':')) actions_url = std::filesystem::absolute(actions_url);
    Launch launch{{.directory = tree.root,
                   .matrix_terms = options.selection.matrix,
                   .skip_steps = options.skip_steps,
                   .log_cap = options.log_cap,
                   .grant = {.repository = tree.remote_url.contains(':') ? tree.remote_url : repository.string(),
                             .cache_limits = options.cache_limits,
                             .artifact_cap = options.artifact_cap,
                             .actions_url = std::move(actions_url),
                             .substitutes = substitutes_of(options.actions)}}};
    apply(options.execution, launch);
    return launch;
}

std::string read_remote_workflow(const workflow::Origin& origin, const store::Home& home, const std::string& server_url,
                                 Launch& launch) {
    const coordinator::Grant& grant = launch.request.grant;
    Path folder = value_of(grant.substitutes, fold_case(origin.repository));
    if (folder.empty()) {
        const std::string token = server_url == grant.actions_url ? value_of(launch.secrets, "GITHUB_TOKEN") : "";
        std::string& pin = launch.pins[origin.repository + "@" + origin.ref];
        const protocol::Fetched fetched =
            coordinator::Mirror(home.actions(), grant.actions_url, origin.repository, token)
                .fetch(pin.empty() ? origin.ref : pin);
        if (!fetched.warning.empty()) print_warning(fetched.warning);
        pin = fetched.commit;
        folder = fetched.folder;
    }
    if (!os::exists(folder / origin.path))
        throw Error("{}@{} has no file {}", origin.repository, origin.ref, origin.path);
    return value_or_throw(read_workflow_file(folder / origin.path));
}

}  // namespace

int run(const RunOptions& options) {
    check(options.execution);
    const store::Home home = store::Home::locate();
    Engine engine(home, options.execution);
    const auto tree = git::WorkingTree::find(std::filesystem::current_path());
    LocalEvent event(tree, options.selection);
    Launch common = common_launch(options, tree);
    const auto choices = choose_workflows(tree, event, options.selection, [&](const workflow::Origin& origin) {
        return read_remote_workflow(origin, home, options.selection.github_url, common);
    });
    if (choices.size() != 1 && !options.execution.report_file.empty())
        throw Error("--report takes one workflow, and {} would run", choices.size());
    if (choices.empty()) return exit_code::success;

    os::Fd source_guard;
    if (std::ranges::any_of(choices, [&](const Choice& choice) { return needs_source(choice, common.request); })) {
        source_guard = coordinator::protect_sources(home);
        const auto snapshot = git::Snapshot::take(tree, home.sources());
        common.request.grant.source = snapshot.folder;
        event.set_commit(snapshot.commit);
        if (std::ranges::count(choices, "pull_request", &Choice::event) > 0) event.merge_in(snapshot);
    }
    std::vector<Launch> launches;
    for (const Choice& choice : choices) {
        Launch& launch = launches.emplace_back(common);
        launch.workflows = choice.workflows;
        launch.shares_selection = choices.size() > 1;
        launch.request.path = choice.path;
        launch.request.workflows = choice.workflows->texts();
        launch.request.job_globs = choice.job_globs;
        launch.request.contexts = event.contexts(*choice.workflow, choice.path, choice.event);
        launch.request.grant.cache_scopes = event.cache_scopes(launch.request.contexts["github"]);
    }
    return engine.run(std::move(launches), [&] { source_guard.close(); });
}

}  // namespace ciorch::cli
