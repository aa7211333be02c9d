#include "served_trials.hpp"

#include "ciorch/coordinator/retention.hpp"

namespace ciorch::server {
namespace {

/// The run's own, as if its event had been about `commit`, which has that workflow.
expr::Value contexts_on(const coordinator::RunRequest& run, const std::string& commit,
                        const workflow::Workflow& workflow, const std::string& actor) {
    std::string text = json::dump(run.contexts.json());
    for (const std::string& sha : {run.contexts["github"]["sha"].string(), pushed_commit(run.contexts["github"])}) {
        if (git::is_commit_id(sha)) text = replace_all(text, sha, commit);
    }
    const auto moved = expr::Value::from_json(value_or_throw(json::parse(text)));
    const expr::Value github = with(moved["github"], {{"sha", commit}, {"actor", actor}, {"triggering_actor", actor}});
    return plan::with_inputs(github.members(), workflow, coordinator::chosen_inputs(run), moved["vars"].members());
}

}  // namespace

std::string pushed_commit(const expr::Value& github) {
    const std::string& head = github["event"]["pull_request"]["head"]["sha"].string();
    return github["ref"].string().starts_with("refs/pull/") && !head.empty() ? head : github["sha"].string();
}

store::RunRecord ServedTrials::existing_run(store::RunId id) const {
    auto run = services_.store.find_run(id);
    if (!run) throw Error("run {} has been removed", id);
    return std::move(*run);
}

report::Results ServedTrials::results(store::RunId run, const coordinator::ResultsOptions& options) {
    return coordinator::results_of(services_.store, existing_run(run), services_.store.cells(run), options);
}

/// Old commits may deploy, push, or hold code that nobody has reviewed. So a trial has only a working tree's rights.
coordinator::Launch ServedTrials::launch_on(const std::string& commit) const {
    const RunStarter& starter = services_.starter;
    const git::Repository mirror = services_.repos.mirror_of(repository_);
    const coordinator::RunRequest original = coordinator::stored_request(services_.store, record_.run);
    const auto read = [&](const std::string& path) {
        return mirror.read_file(commit, path, workflow::largest_file + 1);
    };
    const auto root = workflow::load_workflow(original.path, value_or_throw(read(original.path)), read);
    if (!root.workflow) throw Error("its workflow is not valid: {}", root.render_diagnostics());

    coordinator::Launch launch = starter.new_launch(repository_, {.trust = store::Trust::tree, .actor = record_.actor});
    coordinator::RunRequest& request = launch.request;
    coordinator::set_event(request, original.path, contexts_on(original, commit, *root.workflow, record_.actor),
                           mirror.default_branch());
    confine_to_sender(request);
    request.concurrency_scope += " " + record_.id;
    request.job_globs = {cell_.id};
    for (const auto& [axis, value] : cell_.axes) request.matrix_terms.push_back(fmt::format("{}={}", axis, value));
    request.skip_steps = original.skip_steps;
    request.skip_platforms = original.skip_platforms;
    request.machine = original.machine;
    request.forbids_reuse = true;
    request.is_confined = original.is_confined;
    request.is_unreviewed = original.is_unreviewed || original.is_confined || is_dependabots(original);
    request.cache_mode = request.is_unreviewed ? workflow::CacheMode::read : original.cache_mode;
    request.env = original.env;
    for (const auto& [name, value] : record_.env) request.env[name] = value;
    request.sealed = record_.sealed;
    starter.open_given_values(launch);
    for (const auto& [name, value] : launch.passed_env) request.env.erase(name);
    launch.subject = fmt::format("Bisecting run {}: {}", record_.run,
                                 coordinator::BisectCommit::find(mirror.git(), commit).value().subject);
    coordinator::set_workflows(launch, starter.load_calls(launch, root, read), [&] {
        return mirror
            .snapshot(commit, original.contexts["github"]["ref"].string(), services_.store.home().sources(),
                      git::Pushing::refused)
            .folder;
    });
    return launch;
}

TrialRecord ServedTrials::start(const std::string& commit) const {
    const os::Fd source_guard = coordinator::protect_sources(services_.store.home());
    coordinator::Launch launch;
    try {
        launch = launch_on(commit);
    } catch (const TemporaryError&) {
        throw;
    } catch (const Error& error) {
        return {commit, 0, abbreviate(printable(error.what()), 300)};
    }
    const store::RunId run = services_.starter.start(std::move(launch));
    services_.store.flush_to_disk();  // or after a power cut its id could be another run's
    return {commit, run};
}

coordinator::Trial ServedTrials::run_on(const std::string& commit) {
    const auto earlier = filter_items(record_.trials, [&](const TrialRecord& each) { return each.sha == commit; });
    const std::size_t place = given_[commit]++;
    const TrialRecord trial = place < earlier.size() ? earlier[place] : record_.trials.emplace_back(start(commit));
    if (trial.run == 0) return {.commit = commit, .problem = trial.problem};
    const store::RunRecord run = existing_run(trial.run);
    if (run.status != Status::completed) throw TrialIsRunning();
    for (const store::Cancellation& each : run.cancellations) {
        if (each.prefix.empty()) throw TrialIsCancelled("run {} was stopped: {}", run.id, each.reason);
    }
    return coordinator::Trial::of(run.id, services_.store.cells(run.id), cell_.cell, commit);
}

}  // namespace ciorch::server
