#include "launches.hpp"

#include <algorithm>

#include "ciorch/coordinator/housekeeping.hpp"
#include "ciorch/plan/selection.hpp"
#include "ciorch/settings/files.hpp"
#include "ciorch/store/logs.hpp"

namespace ciorch::server {
namespace {

using coordinator::Launch;

constexpr std::string_view given_values = "the values sent with a working tree";

/// For a run that has failed before it began.
void read_workflows_again(const Core& core, const git::Repository& mirror, const store::RunRecord& run,
                          Launch& launch) {
    const auto read = [&](const std::string& path) {
        return mirror.read_file(run.sha, path, workflow::largest_file + 1);
    };
    const auto root = workflow::load_workflow(run.path, value_or_throw(read(run.path)), read);
    if (!root.workflow) throw Error("its workflow is not valid\n{}", root.render_diagnostics());
    load_calls(core, launch, root, read);
    if (coordinator::needs_source(*launch.workflows, launch.request))
        launch.request.grant.source = mirror.snapshot(run.sha, run.ref, core.home().sources()).folder;
}

Launch restore_launch(const Core& core, const store::RunRecord& run) {
    Launch launch{.request = coordinator::stored_request(core.store, run.id), .pins = run.actions};
    const std::string& repository = run.provenance.repository;
    const Repository known = core.catalog.repository(repository);
    if (!launch.request.sealed.empty()) {
        std::tie(launch.secrets, launch.passed_env) = json::read<std::pair<StringMap, StringMap>>(
            core.catalog.open(launch.request.sealed, repository, given_values));
    }
    core.catalog.furnish(launch);
    if (launch.request.workflows.empty()) {
        read_workflows_again(core, core.catalog.mirror_of(known), run, launch);
    } else {
        launch.workflows = coordinator::load_stored_workflows(launch.request);
    }
    return launch;
}

/// Or a job would fail on an empty secret, and nothing would tell why.
void warn_of_withheld_secrets(const Core& core, Launch& launch) {
    coordinator::RunRequest& request = launch.request;
    constexpr std::string_view opening = "these secrets are withheld: ";
    std::erase_if(request.warnings, [&](const std::string& earlier) { return earlier.starts_with(opening); });
    if (!launch.is_dependabots && request.provenance.trust != store::Trust::tree) return;
    Strings names = core.catalog.withheld_secrets(launch);
    std::erase_if(names, [&](const std::string& name) {
        return std::ranges::none_of(request.workflows,
                                    [&](const auto& file) { return has_word(fold_case(file.second), name); });
    });
    if (names.empty()) return;
    request.warnings.push_back(fmt::format(
        "{}{}. {}", opening, list_choices(names),
        launch.is_dependabots
            ? "Dependabot's runs get only those of 'ciorch secret set --dependabot', and none on pull_request_target"
            : "Pass your own with --secret, or have an administrator run 'ciorch repo set --tree-secrets'"));
}

}  // namespace

Launch new_launch(const Core& core, const Repository& repository, store::Provenance provenance) {
    provenance.repository = repository.name;
    const Settings& settings = core.settings;
    return {{.directory = repository.name,
             .log_cap = settings.log_cap,
             .grant = {.repository = "served:" + fold_case(repository.name),
                       .cache_limits = settings.caches,
                       .artifact_cap = settings.artifact_cap,
                       .actions_url = settings.actions_url},
             .provenance = std::move(provenance),
             .concurrency_scope = repository.name}};
}

void apply_settings(Launch& launch, const Result<std::string>& text) {
    coordinator::RunRequest& request = launch.request;
    if (!text) request.warnings.push_back(text.error());
    if (!text || text->empty()) return;
    constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();
    settings::Values values{.machine = {.parallel = unlimited, .environments = {.max_processes = unlimited}},
                            .skip_platforms = request.skip_platforms,
                            .log_cap = request.log_cap,
                            .artifact_cap = request.grant.artifact_cap};
    settings::Narrowed narrowed;
    try {
        narrowed = settings::narrow(values, settings::repository_file, *text);
    } catch (const Error& error) {
        // For a rerun of the run that fails by this.
        request.warnings.push_back(fmt::format("the settings are not used: {}", error.what()));
        throw;
    }
    request.skip_platforms = values.skip_platforms;
    request.log_cap = values.log_cap;
    request.grant.artifact_cap = values.artifact_cap;
    request.machine.environments.isolation = values.machine.environments.isolation;
    append(request.warnings, narrowed.warnings);
    for (const std::string& name : narrowed.names) {
        if (!contains({"skip-platform", "max-log", "max-artifacts", "isolation"}, name))
            request.warnings.push_back(
                fmt::format("{}: {}: only local runs heed this; a server's agents have their own",
                            settings::repository_file, name));
    }
}

plan::Occasion occasion_in(const Repository& repository) {
    const forge::Address address = repository.address();
    // With no web address, such as a folder, other repositories are looked for where a local run would.
    return {.repository = repository.name,
            .clone_url = repository.url,
            .server_url = address.server_url.empty() ? "https://github.com" : address.server_url,
            .api_url = address.api_url,
            .actor = "ciorch"};
}

void load_calls(const Core& core, Launch& launch, const workflow::LoadedWorkflow& root,
                const workflow::RepositoryReader& read_own) {
    coordinator::RunRequest& request = launch.request;
    const bool is_tokens_server = request.contexts["github"]["server_url"].string() == request.grant.actions_url;
    const std::string token = is_tokens_server ? value_of(launch.secrets, "GITHUB_TOKEN") : "";
    launch.workflows = std::make_shared<workflow::CallGraph>(
        root, plan::select_jobs(*root.workflow, request.job_globs), [&](const workflow::Origin& origin) {
            return origin.repository.empty()
                       ? value_or_throw(read_own(origin.path))
                       : coordinator::read_remote_workflow(origin, core.home(), token, launch, core.tell);
        });
    request.workflows = launch.workflows->texts();
}

void seal_given_values(const Core& core, Launch& launch) {
    launch.request.sealed = core.catalog.seal(json::write(std::pair(launch.secrets, launch.passed_env)),
                                              launch.request.provenance.repository, given_values);
}

store::RunId start_run(const Core& core, Launch launch) {
    warn_of_withheld_secrets(core, launch);
    const store::Provenance provenance = launch.request.provenance;
    return core.in_loop([&] {
        const store::RunId id = core.coordinator.submit(std::move(launch));
        if (provenance.approval.empty()) return id;
        if (const auto earlier =
                core.catalog.registry.find<Approval>(key_in(provenance.repository, {provenance.approval})))
            core.coordinator.approve(id, {}, earlier->approver);
        return id;
    });
}

store::RunId record_broken_run(const Core& core, const Launch& launch, const Strings& jobs,
                               const std::string& diagnostics) {
    store::RunRecord run = coordinator::first_record(launch);
    for (const auto& job : jobs) run.jobs.push_back({job, {}, Conclusion::failure});
    core.store.add_run(run, json::encode(launch.request));
    const Strings lines = nonblank_lines(diagnostics);
    const auto error = std::ranges::find_if(lines, [](const std::string& line) { return line.contains(": error: "); });
    run.reason = error == lines.end() ? lines.at(0) : *error;

    const std::string log = diagnostics + "\n";
    coordinator::Cells cells;
    std::vector<const store::CellRecord*> changed;
    for (const auto& job : jobs) {
        store::LogWriter(core.home().run(run.id), cells.size(), launch.request.log_cap).append(log);
        cells.push_back({.serial = cells.size(),
                         .id = job,
                         .cell = job,
                         .name = job,
                         .annotations = {{"error", diagnostics}},
                         .log_size = log.size()});
        cells.back().complete(Conclusion::failure, run.reason, run.started_at);
        changed.push_back(&cells.back());
    }
    run.status = Status::completed;
    run.conclusion = Conclusion::failure;
    run.finished_at = run.started_at;
    core.store.save(run, changed);
    core.loop.call([&] {
        core.observer.run_saved(run);
        core.observer.run_finished(run, cells, {});
    });
    return run.id;
}

store::RunId repeat_run(const Core& core, const store::RunRecord& earlier, bool only_failed, const Strings& cells,
                        const std::string& actor) {
    if (!cells.empty()) coordinator::check_chosen_cells(cells, core.store.cells(earlier.id));
    const os::Fd source_guard = coordinator::protect_sources(core.home());
    Launch launch = restore_launch(core, earlier);
    coordinator::RunRequest& request = launch.request;
    if (!request.grant.source.empty()) git::Snapshot::open(request.grant.source).check();
    launch.earlier = earlier;
    launch.only_failed = only_failed;
    launch.chosen_cells = cells;
    request.provenance.delivery = 0;
    expr::Object contexts = request.contexts.members();
    expr::Object github = request.contexts["github"].members();
    github.set("triggering_actor", actor);
    contexts.set("github", std::move(github));
    request.contexts = std::move(contexts);
    return start_run(core, std::move(launch));
}

std::vector<coordinator::AgentName> adopt_runs(const Core& core) {
    std::vector<Launch> launches;
    for (store::RunRecord& run : core.store.unfinished_runs()) {
        try {
            Launch launch = restore_launch(core, run);
            launch.earlier = core.store.find_run(run.earlier_id);
            launch.only_failed = run.only_failed;
            launch.adopted = run;
            launches.push_back(std::move(launch));
        } catch (const Error& error) {
            core.store.abandon(run, Conclusion::failure,
                               fmt::format("it cannot go on after a restart: {}", error.what()), timestamp_now());
        }
    }
    if (!launches.empty()) core.tell("going on with " + count_of(launches.size(), "unfinished run"));
    return core.coordinator.adopt(std::move(launches));
}

}  // namespace ciorch::server
