#include "workflow_instance.hpp"

#include <algorithm>

#include "ciorch/workflow/matrix_rules.hpp"

#include "deployments.hpp"

namespace ciorch::coordinator {
namespace {

using expr::Object;

Duration time_since(const Clock& clock, Timestamp time) {
    return Duration(std::max<Timestamp>(clock.now() - time, 0));
}

}  // namespace

WorkflowInstance::WorkflowInstance(ActiveRun& run, CallContext call_context)
    : run_(run),
      call_context_(std::move(call_context)),
      secrets_(call_context_.read_secrets()),
      planner_(run.launch().workflows->find(call_context_.origin), call_context_.contexts,
               call_context_.caller ? call_context_.job_globs : run.launch().request.job_globs, run.filter(),
               run.launch().request.skip_platforms),
      jobs_(planner_.needs().size()) {
    const auto& cancellations = run.record().cancellations;
    const auto found = std::ranges::find(cancellations, call_context_.nesting.key_prefix, &store::Cancellation::prefix);
    if (found == cancellations.end()) return;
    earlier_cancellation_ = *found;
    reason_ = found->reason;
}

schedule::RunOptions WorkflowInstance::options() {
    const store::RunRecord& record = run_.record();
    const store::Provenance& provenance = record.provenance;
    schedule::RunOptions options{.owner = provenance.repository, .scope = run_.launch().request.concurrency_scope};
    if (!call_context_.caller && record.approved_by.empty()) options.approval = provenance.approval;
    options.caller = call_context_.caller;
    options.resumed = run_.cells().has_unplanned(call_context_.nesting.key_prefix);
    if (run_.launch().adopted) options.waited = time_since(run_.clock(), record.started_at);
    try {
        options.concurrency = plan::evaluate_concurrency(workflow().concurrency, {call_context_.contexts});
    } catch (const Error& error) {
        abort_ = {Conclusion::failure, fmt::format("the workflow's 'concurrency': {}", error.what())};
    }
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
        for (const std::size_t need : needs()[job]) {
            if (planner_.overlaps(job, need)) options.overlaps.emplace(job, need);
        }
    }
    // It must not replace a run that had replaced it.
    if (earlier_cancellation_ && options.concurrency) options.concurrency->cancel_in_progress = false;
    return options;
}

plan::JobPlan WorkflowInstance::plan(std::size_t job) {
    std::optional<plan::Verdict> abort = abort_;
    if (const auto& earlier = earlier_cancellation_) {
        // Each job is planned as it was then: before the cancellation or after.
        const bool came_after = std::ranges::count(earlier->planned, job) == 0;
        planner_.set_cancelled(came_after);
        const std::string key = call_context_.nesting.key_prefix + id_of(job);
        const auto* single = run_.cells().find_unplanned(key);
        // One that is still gated may stand for a whole matrix that was never expanded.
        const bool is_under_way = single != nullptr && single->status != Status::completed && single->queued_at != 0;
        const bool was_given_cells = run_.cells().has_unplanned(key + "/") || is_under_way;
        if (came_after && !was_given_cells && (earlier->at_once || earlier->planned.empty()))
            abort = {Conclusion::cancelled, earlier->reason};
    }
    if (abort && planner_.is_selected(job)) return planner_.conclude(job, *abort);
    plan::JobPlan planned = planner_.plan(job);
    if (run_.cells().planned_count() + planned.cells.size() <= workflow::most_cells) return planned;
    return planner_.conclude(
        job, {Conclusion::failure, fmt::format("the run has more cells than the limit of {}", workflow::most_cells)});
}

Duration WorkflowInstance::path_after(std::size_t job) {
    if (!jobs_[job].path_after) {
        Duration longest = call_context_.path_after;
        for (std::size_t other = 0; other < jobs_.size(); ++other) {
            if (std::ranges::count(needs()[other], job) == 0) continue;
            longest = std::max(
                longest, run_.forecast().of_job(call_context_.nesting.id_prefix + id_of(other)) + path_after(other));
        }
        jobs_[job].path_after = longest;
    }
    return *jobs_[job].path_after;
}

bool WorkflowInstance::follows_rerun(plan::CellIndex index) const {
    return call_context_.follows_rerun || planner_.outcomes().follows_run(index);
}

std::size_t WorkflowInstance::add_record(plan::CellIndex index) {
    return run_.cells().add(call_context_.nesting, id_of(index.job), jobs_[index.job].plan.cells[index.cell]);
}

schedule::Expansion WorkflowInstance::expand(std::size_t job, const MachineFinder& machine_of) {
    has_started_ = true;
    JobState& state = jobs_[job];
    state.plan = plan(job);
    planner_.enter(job, state.plan);
    if (const auto& sample = state.plan.sample)
        run_.note_sample({call_context_.nesting.id_prefix + id_of(job), sample->cells, sample->total});
    state.serials.resize(state.plan.cells.size());
    // Or a failure that is kept would cancel the cells that were chosen.
    const bool fails_fast = state.plan.fail_fast && run_.record().chosen_cells.empty();
    schedule::Expansion expansion{fails_fast, state.plan.max_parallel};
    expansion.cells.reserve(state.plan.cells.size());
    for (std::size_t index = 0; index < state.plan.cells.size(); ++index) {
        const plan::Cell& cell = state.plan.cells[index];
        if (planner_.is_selected(job) && !is_call(job)) state.serials[index] = add_record({job, index});
        expansion.cells.push_back(cell.is_gated ? schedule::CellRequest{.is_gated = true}
                                                : admit({job, index}, machine_of));
    }
    return expansion;
}

schedule::CellRequest WorkflowInstance::open(plan::CellIndex index, const MachineFinder& machine_of) {
    JobState& state = jobs_[index.job];
    const plan::Cell& cell = state.plan.cells[index.cell];
    const std::size_t serial = state.serials[index.cell];
    // Only in an adopted run.
    const bool has_started = is_call(index.job)
                                 ? run_.cells().has_unplanned(call_context_.nesting.key_prefix + cell.key + "/")
                                 : run_.cells()[serial].started_at != 0 || run_.cells()[serial].lease.has_value();
    if (earlier_cancellation_) planner_.set_cancelled(true);
    planner_.open(index, workflow().jobs[index.job], state.plan, has_started);
    if (!is_call(index.job)) run_.cells().open(serial, call_context_.nesting, cell);
    return admit(index, machine_of);
}

std::string WorkflowInstance::awaited_by(schedule::CellRef ref) const {
    return planner_.outcomes().awaited_by({ref.job.job, ref.cell});
}

schedule::CellRequest WorkflowInstance::admit(plan::CellIndex index, const MachineFinder& machine_of) {
    JobState& state = jobs_[index.job];
    const plan::Cell& cell = state.plan.cells[index.cell];
    schedule::CellRequest request{.concurrency = cell.concurrency,
                                  .timeout = cell.timeout,
                                  .cancel_timeout = cell.cancel_timeout,
                                  .continue_on_error = cell.continue_on_error,
                                  .name = call_context_.nesting.name_prefix + cell.name,
                                  .priority = cell.priority != 0 ? cell.priority : call_context_.priority};
    if (!planner_.is_selected(index.job)) {
        request.concluded = Conclusion::skipped;
        planner_.outcomes().record_cell(index, {Conclusion::skipped});
        return request;
    }
    if (is_call(index.job) && !cell.verdict) {
        admit_call(index, request);
        return request;
    }
    if (is_call(index.job)) state.serials[index.cell] = add_record(index);
    const store::CellRecord& record = run_.cells()[state.serials[index.cell]];
    if (record.status == Status::queued && !record.lease) settle_without_running(index);
    request.concluded = record.conclusion;
    if (record.conclusion) note_result(index, record);
    if (!record.conclusion) describe_wait(index.job, cell, record, request);
    // Not by this machine's clock, which may have jumped. The agent keeps to the timeout by its own.
    if (record.lease)
        request.resumed = {machine_of(record), record.lease->gpu_ids, run_.cells().time_in_steps(record.serial)};
    return request;
}

/// By the rules as they are now.
std::string WorkflowInstance::environment_refusal(const std::string& environment) {
    if (environment.empty()) return {};
    try {
        run_.refresh_values();
    } catch (const Error& error) {
        return fmt::format("the rules of the environment '{}' cannot be read: {}", environment, error.what());
    }
    return deployment_refusal(run_.launch(), environment);
}

bool WorkflowInstance::lacks_approval(const store::CellRecord& record) const {
    const Deployment* deployment = find_deployment(run_.launch(), record.environment);
    return deployment != nullptr && deployment->needs_approval && record.approved_by.empty();
}

Duration WorkflowInstance::rest_of_timer(const store::CellRecord& record) const {
    const Deployment* deployment = find_deployment(run_.launch(), record.environment);
    if (deployment == nullptr || !record.attempts.empty()) return {};
    return deployment->wait -
           time_since(run_.clock(), record.first_queued_at != 0 ? record.first_queued_at : record.queued_at);
}

std::string WorkflowInstance::clear_for_start(schedule::CellRef ref) {
    const store::CellRecord& record = run_.cells()[serial(ref)];
    if (!run_.is_served()) return {};
    try {
        run_.refresh_values();
        secrets_ = call_context_.read_secrets();
    } catch (const Error& error) {
        return fmt::format("its secrets cannot be read: {}", error.what());
    }
    if (std::string refusal = deployment_refusal(run_.launch(), record.environment); !refusal.empty()) return refusal;
    // The scheduler has kept the timer by another clock.
    if (rest_of_timer(record) > std::chrono::seconds(5))
        return fmt::format("the environment '{}' has got a longer wait timer since the job was queued; rerun it",
                           record.environment);
    if (!lacks_approval(record)) return {};
    return fmt::format("the environment '{}' has come to need approval since the job was queued; rerun it",
                       record.environment);
}

/// Completes the cell's record if it is not to run.
void WorkflowInstance::settle_without_running(plan::CellIndex index) {
    const plan::Cell& cell = jobs_[index.job].plan.cells[index.cell];
    const std::size_t serial = jobs_[index.job].serials[index.cell];
    if (cell.verdict && cell.verdict->is_left_out) {
        run_.cells().leave_out(serial, cell.verdict->reason);
    } else if (cell.verdict) {
        run_.cells().finish(serial, {cell.verdict->conclusion, cell.verdict->reason});
    } else if (std::string refusal = environment_refusal(cell.environment); !refusal.empty()) {
        run_.cells().finish(serial, {Conclusion::failure, std::move(refusal)});
    } else if (std::string excess = permission_refusal(index.job); !excess.empty()) {
        run_.cells().finish(serial, {Conclusion::failure, std::move(excess)});
    } else if (!follows_rerun(index)) {
        run_.cells().carry_over(serial);
    }
}

/// Only in an adopted run is there anything to find of a call.
void WorkflowInstance::admit_call(plan::CellIndex index, schedule::CellRequest& request) {
    const plan::Cell& cell = jobs_[index.job].plan.cells[index.cell];
    const std::string key = call_context_.nesting.key_prefix + cell.key;
    if (run_.cells().find_unplanned(key) != nullptr) {
        const store::CellRecord& record = run_.cells()[add_record(index)];
        request.concluded = record.conclusion;
        if (record.conclusion) note_result(index, record);
    } else if (run_.cells().has_unplanned(key + "/")) {
        request.resumed.emplace();
    }
}

Strings WorkflowInstance::saved_states_of(const store::CellRecord& cell) const {
    if (!run_.launch().request.resume.is_set()) return {};
    const store::RunRecord& run = run_.record();
    return {fmt::format("state:{}\n{}\n{}\n{}", run.provenance.repository, run.path,
                        run_.launch().request.contexts["github"]["actor"].string(), cell.cell)};
}

void WorkflowInstance::describe_wait(std::size_t job, const plan::Cell& cell, const store::CellRecord& record,
                                     schedule::CellRequest& request) {
    request.demand = cell.demand;
    // A first local run keeps the order of the file.
    if (run_.is_served() || !run_.forecast().is_empty())
        request.remaining_path = run_.forecast().of_cell(record.cell, record.id) + path_after(job);
    request.has_failed_before = run_.forecast().history_of(record.cell).has_failed;
    if (!run_.is_served()) return;
    request.demand->needs_isolation = run_.needs_isolation();
    request.demand->repository = run_.record().provenance.repository;
    request.environments = run_.forecast().history_of(record.cell).environments;
    append(request.environments, saved_states_of(record));
    request.waited = time_since(run_.clock(), record.queued_at);
    request.delay = rest_of_timer(record);
    if (!lacks_approval(record)) return;
    request.approval = fmt::format("the environment '{}'", cell.environment);
    run_.cells().ask_for_approval(record.serial);
}

std::vector<std::pair<schedule::CellRef, std::size_t>> WorkflowInstance::queued_cells(
    schedule::RunId id, const std::optional<std::set<std::size_t>>& only) const {
    std::vector<std::pair<schedule::CellRef, std::size_t>> queued;
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
        if (is_call(job) || !planner_.is_selected(job)) continue;
        const auto& serials = jobs_[job].serials;
        for (std::size_t cell = 0; cell < serials.size(); ++cell) {
            if (only && !only->contains(serials[cell])) continue;
            if (run_.cells()[serials[cell]].status == Status::queued)
                queued.emplace_back(schedule::CellRef{{id, job}, cell}, serials[cell]);
        }
    }
    return queued;
}

WorkflowInstance::Exemptions WorkflowInstance::cancel(bool at_once, const std::string& reason) {
    planner_.set_cancelled(true);
    if (reason_.empty()) reason_ = reason;
    if (!abort_ && (at_once || !has_started_)) abort_ = {Conclusion::cancelled, reason};
    store::Cancellation cancellation{call_context_.nesting.key_prefix, reason, at_once};
    Exemptions exemptions;
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
        const auto& cells = jobs_[job].plan.cells;
        if (cells.empty()) continue;
        cancellation.planned.push_back(job);
        const bool is_matched = planner_.outcomes().is_matched(job);
        if (abort_ || (!is_matched && !planner_.is_wanted({job, 0}))) continue;
        exemptions.jobs.insert(job);
        for (std::size_t cell = 0; is_matched && cell < cells.size(); ++cell) {
            if (!cells[cell].is_gated && !planner_.is_wanted({job, cell}))
                exemptions.stopped_cells.push_back({job, cell});
        }
    }
    run_.note_cancellation(std::move(cancellation));
    return exemptions;
}

workflow::CacheMode WorkflowInstance::cache_mode(std::size_t job) const {
    using workflow::CacheMode;
    const CacheMode own = workflow().jobs[job].cache_mode;
    const bool restores = may_restore(own) && may_restore(call_context_.cache_mode);
    if (may_save(own) && may_save(call_context_.cache_mode)) return restores ? CacheMode::write : CacheMode::write_only;
    return restores ? CacheMode::read : CacheMode::none;
}

CallContext WorkflowInstance::prepare_call(schedule::CellRef ref) {
    const std::size_t index = ref.job.job;
    const workflow::Job& job = workflow().jobs[index];
    const workflow::WorkflowCall& call = job.call.value();
    expr::Scope scope = planner_.cell_scope({index, ref.cell}, jobs_[index].plan);
    CallContext call_context{.origin = call_context_.origin.callee(call.uses.text),
                             .read_secrets = call_context_.read_secrets,
                             .nesting = call_context_.nesting.inside(job.id.text, cell(ref)),
                             .job_globs = planner_.globs_for_callee(index),
                             .cache_mode = cache_mode(index),
                             .follows_rerun = follows_rerun({index, ref.cell}),
                             .caller = ref,
                             .priority = cell(ref).priority != 0 ? cell(ref).priority : call_context_.priority,
                             .path_after = path_after(index),
                             .permissions = permissions_of(index)};
    const auto callee = run_.launch().workflows->find(call_context.origin);
    if (!callee) throw Error("'{}' was not read when the run began", call.uses.text);
    call_context.contexts = plan::callee_contexts(call, *callee, scope);
    if (call.inherits_secrets) return call_context;

    call_context.read_secrets = [&call, scope, read_callers = call_context_.read_secrets]() mutable {
        StringMap secrets = read_callers();
        const std::string token = value_of(secrets, "GITHUB_TOKEN");
        scope.contexts.set("secrets", Object(secrets));
        scope.contexts.set("github", with(*scope.contexts.find("github"), {{"token", token}}));
        std::erase_if(secrets, [](const auto& secret) { return !equals_ignoring_case(secret.first, "GITHUB_TOKEN"); });
        for (auto& [name, value] : call.secrets.pairs(scope)) {
            if (!equals_ignoring_case(name, "GITHUB_TOKEN")) {
                secrets[name] = std::move(value);
            } else if (value != token) {
                throw Error("a called workflow's secret cannot be named '{}', which is the job's own token", name);
            }
        }
        return secrets;
    };
    return call_context;
}

void WorkflowInstance::finish_cell(schedule::CellRef ref, protocol::JobResult result) {
    const std::size_t job = ref.job.job;
    const std::size_t recorded = is_call(job) ? add_record({job, ref.cell}) : serial(ref);
    // A gated cell of an adopted run is dropped a second time.
    if (!run_.cells()[recorded].conclusion) run_.cells().finish(recorded, std::move(result));
    note_result({job, ref.cell}, run_.cells()[recorded]);
}

void WorkflowInstance::note_result(plan::CellIndex index, const store::CellRecord& record) {
    const plan::Cell& cell = jobs_[index.job].plan.cells[index.cell];
    planner_.outcomes().record_cell(index, {record.conclusion.value(), cell.continue_on_error, record.outputs,
                                            record.finished_at, !cell.verdict && !record.is_kept, record.left_out});
}

void WorkflowInstance::finish_call(schedule::CellRef ref, const protocol::JobResult& result,
                                   const WorkflowInstance& callee) {
    if (result.conclusion == Conclusion::failure && !result.reason.empty()) {
        finish_cell(ref, result);
        return;
    }
    Timestamp end = 0;
    if (!result.outputs.empty()) {
        const std::string prefix = call_context_.nesting.key_prefix + cell(ref).key + "/";
        for (const store::CellRecord& each : run_.cells().all()) {
            if (each.started_at != 0 && each.cell.starts_with(prefix)) end = std::max(end, each.finished_at);
        }
    }
    bool has_run_again = false;
    bool has_left_out = false;
    for (std::size_t job = 0; job < callee.jobs_.size(); ++job) {
        has_run_again = has_run_again || callee.planner_.outcomes().of_job(job).has_run;
        has_left_out = has_left_out || callee.planner_.outcomes().has_left_out(job);
    }
    planner_.outcomes().record_cell({ref.job.job, ref.cell},
                                    {result.conclusion, cell(ref).continue_on_error, result.outputs, end, has_run_again,
                                     result.conclusion == Conclusion::skipped && has_left_out});
}

void WorkflowInstance::finish_job(std::size_t job, Conclusion conclusion) {
    conclusion = planner_.outcomes().record_job(job, conclusion);
    if (!call_context_.caller) run_.finish_job(id_of(job), conclusion);
}

protocol::JobResult WorkflowInstance::result(Conclusion conclusion) const {
    if (earlier_cancellation_) conclusion = combine(conclusion, Conclusion::cancelled);
    protocol::JobResult result{conclusion, conclusion == Conclusion::cancelled ? reason_ : ""};
    if (!call_context_.caller) return result;
    try {
        for (auto& [name, value] : workflow().trigger("workflow_call")->outputs.pairs(planner_.final_scope())) {
            if (!value.empty()) result.outputs[name] = std::move(value);
        }
    } catch (const Error& error) {
        if (conclusion == Conclusion::success)
            return {Conclusion::failure,
                    fmt::format("the outputs of {}: {}", call_context_.origin.name(), error.what())};
    }
    return result;
}

}  // namespace ciorch::coordinator
