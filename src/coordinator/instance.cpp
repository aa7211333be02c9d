#include "instance.hpp"

#include <algorithm>

#include "ciorch/workflow/matrix_rules.hpp"

namespace ciorch::coordinator {
namespace {

using expr::Object;
using expr::Value;

/// The members of the context `name` that are referred to.
Value mentioned_part(std::string_view name, const Value& context, const expr::Mentions& mentions) {
    Object part;
    for (const auto& [path, reaches_result] : mentions.references) {
        if (!equals_ignoring_case(path[0], name)) continue;
        if (path.size() == 1 || path[1] == "*") return context;
        if (const Value* member = context.members().find(path[1])) part.set(path[1], *member);
    }
    return part;
}

bool may_read_event(const workflow::JobBody& body, const expr::Mentions& mentions) {
    const auto is_script = [](const workflow::Step& step) { return step.kind == workflow::StepKind::run; };
    return !std::ranges::all_of(body.steps, is_script) ||
           !mentioned_part("github", Object{{"event", true}}, mentions).members().empty();
}

bool is_from_fork(const Value& pull_request) {
    return pull_request["head"]["repo"]["full_name"].string() != pull_request["base"]["repo"]["full_name"].string();
}

void add_outputs(Object& all, const StringMap& outputs) {
    for (const auto& [name, value] : outputs) all.set(name, value);
}

}  // namespace

Instance::Instance(ActiveRun& run, Heritage heritage)
    : run_(run),
      heritage_(std::move(heritage)),
      planner_(run.launch().workflows->find(heritage_.origin), heritage_.contexts,
               heritage_.caller ? Strings() : run.launch().request.job_globs, run.filter()),
      jobs_(planner_.needs().size()) {}

std::optional<plan::Concurrency> Instance::concurrency() {
    try {
        return plan::evaluate_concurrency(workflow().concurrency, {heritage_.contexts});
    } catch (const Error& error) {
        abort_ = {Conclusion::failure, fmt::format("the workflow's 'concurrency': {}", error.what())};
        return std::nullopt;
    }
}

plan::JobPlan Instance::plan(std::size_t job) {
    if (abort_ && planner_.is_selected(job)) return planner_.conclude(job, *abort_);
    plan::JobPlan planned = planner_.plan(job);
    if (run_.cell_count() + planned.cells.size() <= workflow::most_cells) return planned;
    return planner_.conclude(
        job, {Conclusion::failure, fmt::format("the run has more cells than the limit of {}", workflow::most_cells)});
}

bool Instance::follows_rerun(std::size_t job) const {
    return heritage_.follows_rerun ||
           std::ranges::any_of(needs()[job], [&](std::size_t need) { return jobs_[need].is_fresh; });
}

bool Instance::has_run_again() const {
    return std::ranges::any_of(jobs_, &JobState::is_fresh);
}

schedule::Expansion Instance::expand(std::size_t job) {
    has_started_ = true;
    JobState& state = jobs_[job] = {plan(job), run_.cell_count(), {}, follows_rerun(job)};
    schedule::Expansion expansion{state.plan.fail_fast, state.plan.max_parallel};
    for (const plan::Cell& cell : state.plan.cells) {
        expansion.cells.push_back({is_call(job) ? std::nullopt : std::optional(cell.demand), cell.concurrency,
                                   cell.timeout, cell.cancel_timeout, cell.continue_on_error, admit(job, cell),
                                   heritage_.nesting.name_prefix + cell.name});
    }
    return expansion;
}

/// Records the cell, and returns its conclusion if it is not to run.
std::optional<Conclusion> Instance::admit(std::size_t job, const plan::Cell& cell) {
    if (!planner_.is_selected(job)) return Conclusion::skipped;
    if (is_call(job) && !cell.verdict) return std::nullopt;
    const std::size_t serial = run_.add_cell(heritage_.nesting, workflow().jobs[job].id.text, cell);
    if (cell.verdict) {
        run_.finish_cell(serial, {cell.verdict->conclusion, cell.verdict->reason});
        return cell.verdict->conclusion;
    }
    if (const store::CellRecord* kept = follows_rerun(job) ? nullptr : run_.carry_over(serial)) {
        add_outputs(jobs_[job].outputs, kept->outputs);
        return kept->conclusion;
    }
    jobs_[job].is_fresh = true;
    return std::nullopt;
}

std::set<std::size_t> Instance::cancel(bool at_once, const std::string& reason) {
    planner_.cancel();
    if (reason_.empty()) reason_ = reason;
    if (!abort_ && (at_once || !has_started_)) abort_ = {Conclusion::cancelled, reason};
    std::set<std::size_t> spared;
    for (std::size_t job = 0; job < jobs_.size() && !abort_; ++job) {
        if (!jobs_[job].plan.cells.empty() && planner_.is_wanted(job)) spared.insert(job);
    }
    return spared;
}

workflow::CacheMode Instance::cache_mode(std::size_t job) const {
    using workflow::CacheMode;
    const CacheMode own = workflow().jobs[job].cache_mode;
    const bool restores = may_restore(own) && may_restore(heritage_.cache_mode);
    if (may_save(own) && may_save(heritage_.cache_mode)) return restores ? CacheMode::write : CacheMode::write_only;
    return restores ? CacheMode::read : CacheMode::none;
}

/// The members of the `job` context that say which file holds the job.
Object Instance::describe_file(const Value& github) const {
    const workflow::Origin& origin = heritage_.origin;
    const bool is_own = origin.repository.empty();
    const std::string& repository = is_own ? github["repository"].string() : origin.repository;
    return {{"workflow_repository", repository},
            {"workflow_file_path", origin.path},
            {"workflow_ref",
             fmt::format("{}/{}@{}", repository, origin.path, is_own ? github["ref"].string() : origin.ref)},
            {"workflow_sha",
             is_own ? github["workflow_sha"].string() : value_of(run_.launch().pins, repository + "@" + origin.ref)}};
}

protocol::Assignment Instance::assign(schedule::CellRef ref) {
    const std::size_t index = ref.job.job;
    const workflow::Job& job = workflow().jobs[index];
    JobState& state = jobs_[index];
    if (!state.mentions) job.body.collect(state.mentions.emplace());

    Object contexts = planner_.cell_scope(index, state.plan, cell(ref)).contexts;
    contexts.set("secrets", Object(heritage_.secrets));
    const auto asks_for_debug = [&](const char* name) {
        return equals_ignoring_case((*contexts.find(name))["ACTIONS_STEP_DEBUG"].string(), "true");
    };
    const bool debugs = run_.launch().request.debug || asks_for_debug("secrets") || asks_for_debug("vars");
    Object github = contexts.find("github")->members();
    github.set("event", {});
    github.set("job", job.id.text);
    github.set("token", (*contexts.find("secrets"))["GITHUB_TOKEN"].string());
    contexts.set("job", describe_file(*contexts.find("github")));
    contexts.set("github", std::move(github));
    for (const char* name : {"needs", "inputs", "vars", "secrets"})
        contexts.set(name, mentioned_part(name, *contexts.find(name), *state.mentions));

    const Launch& launch = run_.launch();
    const workflow::Origin& origin = heritage_.origin;
    protocol::Assignment assignment{
        .body = {launch.workflows->find(origin), &job.body},
        .contexts = std::move(contexts),
        .event = run_.event(),
        .reads_event = may_read_event(job.body, *state.mentions),
        .env = launch.request.env,
        .skip_steps = launch.request.skip_steps,
        .run = std::to_string(run_.id()),
        .cell = heritage_.nesting.key_prefix + cell(ref).key,
        .origin = origin.repository.empty() ? "" : origin.repository + "@" + origin.ref,
        .cache_mode = cache_mode(index),
        .environment = cell(ref).environment,
        .resources = cell(ref).demand.resources,
        .environments = run_.earlier_environments(serial(ref)),
        .is_trusted = !is_from_fork(launch.request.contexts["github"]["event"]["pull_request"]),
        .debug = debugs};
    assignment.env.insert(launch.passed_env.begin(), launch.passed_env.end());
    // All of them, since on the user's own machine a step can come by a secret in other ways.
    for (const StringMap* secrets : {&launch.secrets, static_cast<const StringMap*>(&heritage_.secrets)}) {
        for (const auto& [name, value] : *secrets) {
            if (!equals_ignoring_case(name, "ACTIONS_STEP_DEBUG")) assignment.masks.push_back(value);
        }
    }
    return assignment;
}

Heritage Instance::prepare_call(schedule::CellRef ref) {
    const std::size_t index = ref.job.job;
    const workflow::Job& job = workflow().jobs[index];
    const workflow::WorkflowCall& call = job.call.value();
    expr::Scope scope = planner_.cell_scope(index, jobs_[index].plan, cell(ref));
    Heritage heritage{.origin = heritage_.origin.callee(call.uses.text),
                      .secrets = heritage_.secrets,
                      .nesting = heritage_.nesting.inside(job.id.text, cell(ref)),
                      .cache_mode = cache_mode(index),
                      .follows_rerun = follows_rerun(index),
                      .caller = ref};
    const auto callee = run_.launch().workflows->find(heritage.origin);
    if (!callee) throw Error("'{}' was not read when the run began", call.uses.text);
    heritage.contexts = plan::callee_contexts(call, *callee, scope);
    if (call.inherits_secrets) return heritage;

    std::erase_if(heritage.secrets,
                  [](const auto& secret) { return !equals_ignoring_case(secret.first, "GITHUB_TOKEN"); });
    scope.contexts.set("secrets", Object(heritage_.secrets));
    for (auto& [name, value] : call.secrets.pairs(scope)) heritage.secrets[name] = std::move(value);
    return heritage;
}

void Instance::finish_cell(schedule::CellRef ref, protocol::JobResult result) {
    const std::size_t job = ref.job.job;
    add_outputs(jobs_[job].outputs, result.outputs);
    run_.finish_cell(
        is_call(job) ? run_.add_cell(heritage_.nesting, workflow().jobs[job].id.text, cell(ref)) : serial(ref),
        std::move(result));
}

void Instance::finish_call(schedule::CellRef ref, const protocol::JobResult& result, bool has_run_again) {
    JobState& state = jobs_[ref.job.job];
    state.is_fresh = state.is_fresh || has_run_again;
    for (const auto& [name, value] : result.outputs) {
        if (result.conclusion == Conclusion::success || state.outputs.find(name) == nullptr)
            state.outputs.set(name, value);
    }
    if (result.conclusion == Conclusion::failure && !result.reason.empty()) finish_cell(ref, result);
}

void Instance::finish_job(std::size_t job, Conclusion conclusion) {
    planner_.record(job, conclusion, std::move(jobs_[job].outputs));
}

protocol::JobResult Instance::result(Conclusion conclusion) const {
    protocol::JobResult result{conclusion, conclusion == Conclusion::cancelled ? reason_ : ""};
    if (!heritage_.caller) return result;
    try {
        for (auto& [name, value] : workflow().trigger("workflow_call")->outputs.pairs(planner_.final_scope())) {
            if (!value.empty()) result.outputs[name] = std::move(value);
        }
    } catch (const Error& error) {
        if (conclusion == Conclusion::success)
            return {Conclusion::failure, fmt::format("the outputs of {}: {}", heritage_.origin.name(), error.what())};
    }
    return result;
}

}  // namespace ciorch::coordinator
