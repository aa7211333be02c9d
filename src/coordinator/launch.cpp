#include "ciorch/coordinator/launch.hpp"

#include <algorithm>
#include <array>

#include "ciorch/base/glob.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/coordinator/action_cache.hpp"
#include "ciorch/coordinator/shared_sources.hpp"
#include "ciorch/git/snapshot.hpp"
#include "ciorch/plan/event_contexts.hpp"
#include "ciorch/plan/selection.hpp"
#include "ciorch/workflow/triggers.hpp"
#include "ciorch/workflow/uses.hpp"

namespace ciorch::coordinator {
namespace {

/// Any other action may be, or hold, a checkout.
bool never_checks_out(const workflow::Uses& uses) {
    constexpr std::array built_in{
        "actions/cache",           "actions/cache/restore",           "actions/cache/save",
        "actions/upload-artifact", "actions/upload-artifact/merge",   "actions/download-artifact",
        "actions/setup-python",    "conda-incubator/setup-miniconda", "mamba-org/setup-micromamba",
        "actions/setup-node"};
    return std::ranges::any_of(built_in, [&](const char* name) { return uses.names(name); });
}

std::string why_partial(const RunRequest& request) {
    if (request.provenance.trust == store::Trust::tree) return "it is of a working tree";
    if (request.contexts["github"]["event_name"].string().starts_with("pull_request")) return "it is of a pull request";
    if (request.provenance.trust == store::Trust::fork) return "it is of a fork";
    if (!request.job_globs.empty()) return "--job has filtered it";
    if (!request.matrix_terms.empty()) return "--matrix has filtered it";
    if (!request.skip_steps.empty()) return "--skip-step has filtered it";
    if (!request.grant.substitutes.empty()) return "--action has put folders in place of commits";
    return request.has_uncommitted_changes.value_or(false) ? "it has uncommitted changes" : "";
}

bool may_check_out(const std::vector<workflow::Step>& steps, const RunRequest& request) {
    return std::ranges::any_of(steps, [&](const workflow::Step& step) {
        if (step.kind != workflow::StepKind::uses) return may_check_out(step.parallel, request);
        const auto skips_it = [&](const auto& glob) { return matches_wildcard(glob, step.uses); };
        const workflow::Uses uses = value_or_throw(workflow::Uses::parse(step.uses));
        return std::ranges::none_of(request.skip_steps, skips_it) &&
               (!never_checks_out(uses) || request.grant.substitutes.contains(fold_case(uses.repository)));
    });
}

std::string subject_in(const expr::Value& event) {
    const expr::Value& request = event["pull_request"];
    std::string_view message = (request.is_object() ? request["title"] : event["head_commit"]["message"]).string();
    return abbreviate(printable(take_line(message)), 200);
}

void check_chosen_cells(const Strings& keys, const std::vector<store::CellRecord>& cells) {
    Strings known;
    for (const store::CellRecord& cell : cells) {
        if (cell.shard.index == 1) known.push_back(cell.whole_key());
        known.push_back(cell.cell);
    }
    for (const auto& key : keys) {
        if (!contains(known, key)) throw Error("the run has no cell '{}'{}", printable(key), suggest(key, known));
    }
}

Launch stored_launch(store::RunStore& store, const store::RunRecord& run) {
    Launch launch{.request = stored_request(store, run.id), .pins = run.actions};
    if (!launch.request.workflows.empty()) launch.workflows = load_stored_workflows(launch.request);
    return launch;
}

}  // namespace

void apply_settings(RunRequest& request, const settings::Values& values) {
    request.skip_platforms = values.skip_platforms;
    request.log_cap = values.log_cap;
    request.grant.cache_limits = values.cache_limits;
    request.grant.artifact_cap = values.artifact_cap;
    request.grant.actions_url = values.fetch_url();
    request.machine = values.machine;
    request.has_resolved_settings = true;
}

void set_event(RunRequest& request, const std::string& path, expr::Value contexts, const std::string& default_branch) {
    request.path = path;
    request.contexts = std::move(contexts);
    request.grant.cache_scopes = plan::cache_scopes(request.contexts["github"], default_branch);
}

void set_workflows(Launch& launch, std::shared_ptr<const workflow::CallGraph> workflows,
                   const std::function<std::string()>& take_source) {
    launch.request.workflows = workflows->texts();
    launch.workflows = std::move(workflows);
    if (needs_source(*launch.workflows, launch.request)) launch.request.grant.source = take_source();
}

expr::Object chosen_inputs(const RunRequest& request) {
    const auto workflows = load_stored_workflows(request);
    const expr::Value& contexts = request.contexts;
    const workflow::Trigger* trigger =
        workflows->find(workflows->root())->trigger(contexts["github"]["event_name"].string());
    expr::Object chosen;
    if (trigger == nullptr) return chosen;
    for (const workflow::Parameter& input : trigger->inputs) {
        const std::string& name = input.name.text;
        const expr::Value& value = contexts["inputs"][name];
        const bool has_default = input.default_value.is_set() || !input.required;
        if (!has_default ||
            workflow::resolve_inputs({input}, {}, {contexts.members()}).find(name)->to_string() != value.to_string())
            chosen.set(name, value);
    }
    return chosen;
}

Launch repeat_launch(store::RunStore& store, const store::RunRecord& earlier, bool only_failed, const Strings& cells) {
    if (earlier.status != Status::completed) throw Error("run {} has not ended", earlier.id);
    if (!cells.empty()) check_chosen_cells(cells, store.cells(earlier.id));
    Launch launch = stored_launch(store, earlier);
    if (os::Fd guard; !launch.request.grant.source.empty())
        git::Snapshot::open(find_source(store, launch.request.grant.source, guard)).check();
    launch.request.resume = {};
    launch.earlier = earlier;
    launch.only_failed = only_failed;
    launch.chosen_cells = cells;
    return launch;
}

Launch resume_launch(store::RunStore& store, const store::RunRecord& run) {
    Launch launch = stored_launch(store, run);
    launch.earlier = store.find_run(run.earlier_id);
    launch.only_failed = run.only_failed;
    launch.adopted = run;
    return launch;
}

store::RunRecord first_record(const Launch& launch, Timestamp now) {
    const RunRequest& request = launch.request;
    const expr::Value& github = request.contexts["github"];
    return {.directory = request.directory,
            .path = request.path,
            .workflow = github["workflow"].string(),
            .subject = launch.subject.empty() ? subject_in(github["event"]) : launch.subject,
            .event = github["event_name"].string(),
            .ref = github["ref"].string(),
            .sha = github["sha"].string(),
            .earlier_id = launch.earlier ? launch.earlier->id : 0,
            .only_failed = launch.only_failed,
            .chosen_cells = launch.chosen_cells,
            .provenance = request.provenance,
            .status = request.provenance.is_served() ? Status::queued : Status::in_progress,
            .started_at = now,
            .actions = launch.pins,
            .partial = why_partial(request),
            .warnings = request.warnings};
}

RunRequest stored_request(store::RunStore& store, store::RunId run) {
    return json::decode<RunRequest>(store.request(run));
}

std::shared_ptr<const workflow::CallGraph> load_stored_workflows(const RunRequest& request) {
    const auto root = workflow::load_workflow(request.path, value_of(request.workflows, request.path));
    if (!root.workflow)
        throw Error("the run's workflow is not valid for this version of ciorch\n{}", root.render_diagnostics());
    return std::make_shared<workflow::CallGraph>(
        root, plan::select_jobs(*root.workflow, request.job_globs),
        [&](const workflow::Origin& origin) { return value_of(request.workflows, origin.name()); });
}

std::string read_remote_workflow(const workflow::Origin& origin, const store::Home& home, const std::string& server_url,
                                 Launch& launch, const std::function<void(const std::string&)>& warn) {
    const Grant& grant = launch.request.grant;
    Path folder = value_of(grant.substitutes, fold_case(origin.repository));
    if (folder.empty()) {
        std::string& pin = launch.pins[origin.repository + "@" + origin.ref];
        const std::string secret = value_of(launch.secrets, "GITHUB_TOKEN");
        const std::string token = grant.fetch_token(server_url, secret.empty() ? launch.fetch_token : secret);
        const protocol::Fetched fetched =
            ActionCache(home.actions(), grant.actions_url, origin.repository, token, {.lock = std::chrono::seconds(30)})
                .fetch(pin.empty() ? origin.ref : pin);
        if (!fetched.warning.empty()) warn(fetched.warning);
        pin = fetched.commit;
        folder = fetched.folder;
        // Or a symbolic link would have a file of this machine quoted in the diagnostics.
        if (!os::is_within(os::weakly_canonical(folder / origin.path), os::canonical(folder)))
            throw Error("{} is outside its repository", origin.name());
    }
    if (!os::exists(folder / origin.path))
        throw Error("{}@{} has no file {}", origin.repository, origin.ref, origin.path);
    return value_or_throw(os::read_file(folder / origin.path, workflow::largest_file + 1));
}

bool may_use_actions(const workflow::JobBody& body) {
    return std::ranges::any_of(body.steps, [](const auto& step) { return step.kind != workflow::StepKind::run; });
}

bool may_be_baseline(const workflow::CallGraph& workflows) {
    return std::ranges::any_of(workflows.workflows(), [&](const auto& named) {
        return std::ranges::any_of(named.second->jobs, [&](const workflow::Job& job) {
            return job.body.reports.is_set() || may_use_actions(job.body);
        });
    });
}

bool needs_source(const workflow::CallGraph& workflows, const RunRequest& request) {
    return std::ranges::any_of(workflows.workflows(), [&](const auto& named) {
        return std::ranges::any_of(named.second->jobs, [&](const workflow::Job& job) {
            return job.body.may_name_files() || may_check_out(job.body.steps, request);
        });
    });
}

}  // namespace ciorch::coordinator
