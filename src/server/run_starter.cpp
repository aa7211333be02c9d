#include "run_starter.hpp"

#include <algorithm>

#include "ciorch/base/log.hpp"
#include "ciorch/coordinator/retention.hpp"
#include "ciorch/coordinator/shared_sources.hpp"
#include "ciorch/plan/selection.hpp"
#include "ciorch/plan/step_names.hpp"
#include "ciorch/settings/files.hpp"

namespace ciorch::server {
namespace {

using coordinator::Launch;

constexpr std::string_view given_values = "the values sent with a working tree";

const char* advice_on_secrets(const Launch& launch) {
    if (launch.is_dependabots)
        return "Dependabot's runs get only those of 'ciorch secret set --dependabot', and none on pull_request_target";
    if (launch.request.is_unreviewed) return "The commits are a fork's or Dependabot's; pass your own with --secret";
    return "Pass your own with --secret, or have an administrator run 'ciorch repo set --tree-secrets' for the "
           "repository's own";
}

/// Or a job would fail on an empty secret, and nothing would tell why.
void warn_of_withheld_secrets(RepositoryStore& repos, Launch& launch) {
    coordinator::RunRequest& request = launch.request;
    constexpr std::string_view opening = "these secrets are withheld: ";
    std::erase_if(request.warnings, [&](const std::string& earlier) { return earlier.starts_with(opening); });
    if (!launch.is_dependabots && request.provenance.trust != store::Trust::tree) return;
    Strings names = repos.withheld_secrets(launch);
    std::erase_if(names, [&](const std::string& name) {
        return std::ranges::none_of(request.workflows,
                                    [&](const auto& file) { return has_word(fold_case(file.second), name); });
    });
    if (names.empty()) return;
    request.warnings.push_back(fmt::format("{}{}. {}", opening, list_choices(names), advice_on_secrets(launch)));
}

}  // namespace

void confine_to_sender(coordinator::RunRequest& request) {
    const std::string scope = "trees of " + request.provenance.actor;
    request.concurrency_scope += " " + scope;
    request.grant.cache_scopes.insert(request.grant.cache_scopes.begin(), scope);
}

plan::TriggerEvent trigger_event_in(const Repository& repository) {
    const forge::Address address = repository.address();
    // With no web address, such as a folder, other repositories are looked for where a local run would.
    return {.repository = repository.name,
            .clone_url = repository.url,
            .server_url = address.server_url.empty() ? "https://github.com" : address.server_url,
            .api_url = address.api_url,
            .actor = "ciorch"};
}

Launch RunStarter::new_launch(const Repository& repository, store::Provenance provenance) const {
    provenance.repository = repository.name;
    Launch launch{{.directory = repository.name,
                   .grant = {.repository = "served:" + fold_case(repository.storage_name())},
                   .provenance = std::move(provenance),
                   .concurrency_scope = repository.name}};
    coordinator::apply_settings(launch.request, settings_.runs);
    return launch;
}

void RunStarter::narrow_settings(Launch& launch, const Result<std::string>& text) const {
    coordinator::RunRequest& request = launch.request;
    if (!text) request.warnings.push_back(text.error());
    if (!text || text->empty()) return;
    constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();
    settings::Values values = settings_.runs;
    values.machine = {.parallel = unlimited, .environments = {.max_processes = unlimited}};
    values.skip_platforms = request.skip_platforms;
    settings::Narrowed narrowed;
    try {
        narrowed = settings::narrow(values, settings::repository_file, *text);
    } catch (const Error& error) {
        // For a rerun of the run that fails by this.
        request.warnings.push_back(fmt::format("the settings are not used: {}", error.what()));
        throw;
    }
    coordinator::apply_settings(request, values);
    append(request.warnings, narrowed.warnings);
    for (const std::string& name : narrowed.names) {
        if (!contains({"skip-platform", "max-log", "max-artifacts", "isolation"}, name))
            request.warnings.push_back(
                fmt::format("{}: {}: only local runs heed this; a server's agents have their own",
                            settings::repository_file, name));
    }
}

std::shared_ptr<const workflow::CallGraph> RunStarter::load_calls(Launch& launch, const workflow::LoadedWorkflow& root,
                                                                  const workflow::RepositoryReader& read_own) const {
    if (!launch.refresh_values) provide_values(launch);
    const std::string forge = launch.request.contexts["github"]["server_url"].string();
    const auto warn = [](const std::string& warning) { log::warning("{}", warning); };
    return std::make_shared<workflow::CallGraph>(
        root, plan::select_jobs(*root.workflow, launch.request.job_globs), [&](const workflow::Origin& origin) {
            if (origin.repository.empty()) return value_or_throw(read_own(origin.path));
            launch.fetch_token = repos_.fetch_token(launch.request.provenance.repository);
            return coordinator::read_remote_workflow(origin, store_.home(), forge, launch, warn);
        });
}

void RunStarter::seal_given_values(Launch& launch) const {
    launch.request.sealed = repos_.seal(json::write(std::pair(launch.secrets, launch.passed_env)),
                                        launch.request.provenance.repository, given_values);
}

void RunStarter::open_given_values(Launch& launch) const {
    if (launch.request.sealed.empty()) return;
    std::tie(launch.secrets, launch.passed_env) = json::read<std::pair<StringMap, StringMap>>(
        repos_.open(launch.request.sealed, launch.request.provenance.repository, given_values));
}

void RunStarter::provide_values(Launch& launch) const {
    // The toolkit adds the audience behind an `&`.
    launch.tokens.id_token_url = settings_.public_url + "/api/v1/id-token?api-version=2.0";
    repos_.provide_values(launch);
}

void RunStarter::restore_values(Launch& launch) const {
    const Repository known = repos_.repository(launch.request.provenance.repository);
    open_given_values(launch);
    provide_values(launch);
    if (launch.workflows) return;
    // It has failed before it began.
    const git::Repository mirror = repos_.mirror_of(known);
    const store::RunRecord run = coordinator::first_record(launch, 0);
    const auto read = [&](const std::string& path) {
        return mirror.read_file(run.sha, path, workflow::largest_file + 1);
    };
    const auto root = workflow::load_workflow(run.path, value_or_throw(read(run.path)), read);
    if (!root.workflow) throw Error("its workflow is not valid\n{}", root.render_diagnostics());
    coordinator::set_workflows(launch, load_calls(launch, root, read),
                               [&] { return mirror.snapshot(run.sha, run.ref, store_.home().sources()).folder; });
}

void RunStarter::await_starts() {
    const std::scoped_lock turn(start_mutex_);
}

store::RunId RunStarter::start(Launch launch) {
    warn_of_withheld_secrets(repos_, launch);
    if (store_.blobs().bucket() != nullptr) coordinator::share_source(store_.blobs(), launch.request);
    const store::Provenance provenance = launch.request.provenance;
    const std::scoped_lock turn(start_mutex_);
    const auto approval = provenance.approval.empty()
                              ? std::nullopt
                              : repos_.registry.find<Approval>(key_in(provenance.repository, {provenance.approval}));
    coordinator::OpenedRun run = coordinator::open_run(store_, std::move(launch));
    const store::RunId id = run.record.id;
    log::debug("run {} is of {} in {}", id, run.record.path, provenance.repository);
    coordinator_.call([&](coordinator::Coordinator& inside) {
        inside.runs().submit(std::move(run));
        if (approval) inside.runs().approve(id, {}, approval->approver);
    });
    return id;
}

store::RunId RunStarter::record_broken(const Launch& launch, const Strings& jobs, const std::string& diagnostics) {
    store::RunRecord run = coordinator::first_record(launch, store_.clock().now());
    for (const auto& job : jobs) run.jobs.push_back({job, {}, Conclusion::failure});
    store_.add_run(run, json::encode(launch.request));
    const Strings lines = nonblank_lines(diagnostics);
    const auto error = std::ranges::find_if(lines, [](const std::string& line) { return line.contains(": error: "); });
    run.reason = error == lines.end() ? lines.at(0) : *error;

    const std::string text = diagnostics + "\n";
    coordinator::Cells cells;
    std::vector<const store::CellRecord*> changed;
    for (const auto& job : jobs) {
        store::LogWriter(store_.log(run.id, cells.size()), launch.request.log_cap).write(0, text);
        cells.push_back({.serial = cells.size(),
                         .id = job,
                         .cell = job,
                         .name = job,
                         .annotations = {{"error", diagnostics}},
                         .log_size = text.size()});
        cells.back().complete(Conclusion::failure, run.reason, run.started_at);
        changed.push_back(&cells.back());
    }
    run.status = Status::completed;
    run.conclusion = Conclusion::failure;
    run.finished_at = run.started_at;
    store_.save(run, changed);
    coordinator_.call([&](coordinator::Coordinator& /*inside*/) {
        observer_.run_saved(run);
        observer_.run_finished(run, cells, {});
    });
    return run.id;
}

store::RunId RunStarter::repeat(const store::RunRecord& earlier, const RerunChoice& choice, const std::string& actor) {
    const os::Fd source_guard = coordinator::protect_sources(store_.home());
    Launch launch = coordinator::repeat_launch(store_, earlier, choice.only_failed, choice.cells);
    restore_values(launch);
    coordinator::RunRequest& request = launch.request;
    plan::check_first_step(choice.resume.from, {launch.workflows});
    request.resume = choice.resume;
    request.provenance.delivery = 0;
    request.provenance.has_checks =
        !request.provenance.status_commit.empty() && !repos_.repository(request.provenance.repository).app.empty();
    request.contexts =
        with(request.contexts, {{"github", with(request.contexts["github"], {{"triggering_actor", actor}})}});
    return start(std::move(launch));
}

std::vector<coordinator::OpenedRun> RunStarter::open_unfinished() {
    std::vector<coordinator::OpenedRun> runs;
    for (store::RunRecord& run : store_.unfinished_runs()) {
        bool needs_forge = false;
        try {
            Launch launch = coordinator::resume_launch(store_, run);
            needs_forge = !launch.workflows;
            restore_values(launch);
            runs.push_back(coordinator::open_run(store_, std::move(launch)));
        } catch (const Error& error) {
            // The next server can go on with it once the store works.
            if (!needs_forge && dynamic_cast<const TemporaryError*>(&error) != nullptr) throw;
            store_.abandon(run, Conclusion::failure, fmt::format("it cannot go on after a restart: {}", error.what()),
                           store_.clock().now());
        }
    }
    if (!runs.empty()) log::info("going on with {}", count_of(runs.size(), "unfinished run"));
    return runs;
}

}  // namespace ciorch::server
