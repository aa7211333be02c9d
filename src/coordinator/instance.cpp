#include "instance.hpp"

#include <algorithm>

#include "ciorch/workflow/matrix_rules.hpp"

#include "deployments.hpp"

namespace ciorch::coordinator {
namespace {

using expr::Object;

Duration time_since(Timestamp time) {
    return Duration(std::max<Timestamp>(timestamp_now() - time, 0));
}

}  // namespace

Instance::Instance(ActiveRun& run, Heritage heritage)
    : run_(run),
      heritage_(std::move(heritage)),
      planner_(run.launch().workflows->find(heritage_.origin), heritage_.contexts,
               heritage_.caller ? Strings() : run.launch().request.job_globs, run.filter()),
      jobs_(planner_.needs().size()) {
    const auto& cancellations = run.record().cancellations;
    const auto found = std::ranges::find(cancellations, heritage_.nesting.key_prefix, &store::Cancellation::prefix);
    if (found == cancellations.end()) return;
    earlier_cancellation_ = *found;
    reason_ = found->reason;
}

schedule::RunOptions Instance::options() {
    const store::RunRecord& record = run_.record();
    const store::Provenance& provenance = record.provenance;
    schedule::RunOptions options{.owner = provenance.repository, .scope = run_.launch().request.concurrency_scope};
    if (!heritage_.caller && record.approved_by.empty()) options.approval = provenance.approval;
    options.resumed = run_.has_unclaimed(heritage_.nesting.key_prefix);
    if (run_.launch().adopted) options.waited = time_since(record.started_at);
    try {
        options.concurrency = plan::evaluate_concurrency(workflow().concurrency, {heritage_.contexts});
    } catch (const Error& error) {
        abort_ = {Conclusion::failure, fmt::format("the workflow's 'concurrency': {}", error.what())};
    }
    // It must not replace a run that had replaced it.
    if (earlier_cancellation_ && options.concurrency) options.concurrency->cancel_in_progress = false;
    return options;
}

plan::JobPlan Instance::plan(std::size_t job) {
    std::optional<plan::Verdict> abort = abort_;
    if (const auto& earlier = earlier_cancellation_) {
        // Each job is planned as it was then: before the cancellation or after.
        const bool came_after = std::ranges::count(earlier->planned, job) == 0;
        planner_.set_cancelled(came_after);
        const bool has_cells = run_.has_unclaimed(heritage_.nesting.key_prefix + workflow().jobs[job].id.text + "/");
        const auto* single = run_.find_unclaimed(heritage_.nesting.key_prefix + workflow().jobs[job].id.text);
        const bool was_given_cells = has_cells || (single != nullptr && single->status != Status::completed);
        if (came_after && !was_given_cells && (earlier->at_once || earlier->planned.empty()))
            abort = {Conclusion::cancelled, earlier->reason};
    }
    if (abort && planner_.is_selected(job)) return planner_.conclude(job, *abort);
    plan::JobPlan planned = planner_.plan(job);
    if (run_.cell_count() + planned.cells.size() <= workflow::most_cells) return planned;
    return planner_.conclude(
        job, {Conclusion::failure, fmt::format("the run has more cells than the limit of {}", workflow::most_cells)});
}

Duration Instance::path_after(std::size_t job) {
    if (!jobs_[job].path_after) {
        Duration longest = heritage_.path_after;
        for (std::size_t other = 0; other < jobs_.size(); ++other) {
            if (std::ranges::count(needs()[other], job) == 0) continue;
            longest =
                std::max(longest, run_.forecast().of_job(heritage_.nesting.id_prefix + workflow().jobs[other].id.text) +
                                      path_after(other));
        }
        jobs_[job].path_after = longest;
    }
    return *jobs_[job].path_after;
}

bool Instance::follows_rerun(std::size_t job) const {
    return heritage_.follows_rerun ||
           std::ranges::any_of(needs()[job], [&](std::size_t need) { return jobs_[need].is_fresh; });
}

bool Instance::has_run_again() const {
    return std::ranges::any_of(jobs_, &JobState::is_fresh);
}

schedule::Expansion Instance::expand(std::size_t job, const MachineFinder& machine_of) {
    has_started_ = true;
    JobState& state = jobs_[job];
    state.plan = plan(job);
    state.is_fresh = follows_rerun(job);
    state.serials.resize(state.plan.cells.size());
    schedule::Expansion expansion{state.plan.fail_fast, state.plan.max_parallel};
    for (std::size_t index = 0; index < state.plan.cells.size(); ++index) {
        const plan::Cell& cell = state.plan.cells[index];
        schedule::CellRequest& request = expansion.cells.emplace_back(
            schedule::CellRequest{.concurrency = cell.concurrency,
                                  .timeout = cell.timeout,
                                  .cancel_timeout = cell.cancel_timeout,
                                  .continue_on_error = cell.continue_on_error,
                                  .name = heritage_.nesting.name_prefix + cell.name,
                                  .priority = cell.priority != 0 ? cell.priority : heritage_.priority});
        if (!planner_.is_selected(job)) {
            request.concluded = Conclusion::skipped;
        } else if (is_call(job) && !cell.verdict) {
            admit_call(job, cell, request);
        } else {
            const store::CellRecord& record = run_.cells()[state.serials[index] = admit(job, cell)];
            request.concluded = record.conclusion;
            if (record.conclusion) note_outputs(job, index, record);
            if (!record.conclusion) describe_wait(job, cell, record, request);
            if (record.lease)
                request.resumed = {machine_of(record), record.lease->gpu_ids, time_since(record.started_at)};
        }
    }
    return expansion;
}

/// Records the cell, as completed if it is not to run. Returns its serial.
std::size_t Instance::admit(std::size_t job, const plan::Cell& cell) {
    const std::size_t serial = run_.add_cell(heritage_.nesting, workflow().jobs[job].id.text, cell);
    const store::CellRecord& record = run_.cells()[serial];
    if (record.status == Status::queued) {
        if (cell.verdict) {
            run_.finish_cell(serial, {cell.verdict->conclusion, cell.verdict->reason});
        } else if (std::string refusal = deployment_refusal(run_.launch(), cell.environment); !refusal.empty()) {
            run_.finish_cell(serial, {Conclusion::failure, std::move(refusal)});
        } else if (!follows_rerun(job)) {
            run_.carry_over(serial);
        }
    }
    if (!cell.verdict && !record.is_kept) jobs_[job].is_fresh = true;
    return serial;
}

/// Only in an adopted run is there anything to find of a call.
void Instance::admit_call(std::size_t job, const plan::Cell& cell, schedule::CellRequest& request) {
    const std::string key = heritage_.nesting.key_prefix + cell.key;
    if (run_.find_unclaimed(key) != nullptr) {
        request.concluded =
            run_.cells()[run_.add_cell(heritage_.nesting, workflow().jobs[job].id.text, cell)].conclusion;
    } else if (run_.has_unclaimed(key + "/")) {
        request.resumed.emplace();
    }
}

void Instance::describe_wait(std::size_t job, const plan::Cell& cell, const store::CellRecord& record,
                             schedule::CellRequest& request) {
    request.demand = cell.demand;
    if (!run_.is_served()) return;
    request.demand->needs_isolation = run_.launch().request.is_confined;
    request.remaining_path = run_.forecast().of_cell(record.cell, record.id) + path_after(job);
    request.environments = run_.forecast().environments_of(record.cell);
    request.waited = time_since(record.queued_at);
    const Deployment* deployment = find_deployment(run_.launch(), cell.environment);
    if (deployment != nullptr && deployment->needs_approval && record.approved_by.empty())
        request.approval = fmt::format("the environment '{}'", cell.environment);
}

std::vector<std::pair<schedule::CellRef, std::size_t>> Instance::queued_cells(schedule::RunId id) const {
    std::vector<std::pair<schedule::CellRef, std::size_t>> queued;
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
        if (is_call(job) || !planner_.is_selected(job)) continue;
        const auto& serials = jobs_[job].serials;
        for (std::size_t cell = 0; cell < serials.size(); ++cell) {
            if (run_.cells()[serials[cell]].status == Status::queued)
                queued.emplace_back(schedule::CellRef{{id, job}, cell}, serials[cell]);
        }
    }
    return queued;
}

std::set<std::size_t> Instance::cancel(bool at_once, const std::string& reason) {
    planner_.set_cancelled(true);
    if (reason_.empty()) reason_ = reason;
    if (!abort_ && (at_once || !has_started_)) abort_ = {Conclusion::cancelled, reason};
    store::Cancellation cancellation{heritage_.nesting.key_prefix, reason, at_once};
    std::set<std::size_t> spared;
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
        if (jobs_[job].plan.cells.empty()) continue;
        cancellation.planned.push_back(job);
        if (!abort_ && planner_.is_wanted(job)) spared.insert(job);
    }
    run_.note_cancellation(std::move(cancellation));
    return spared;
}

workflow::CacheMode Instance::cache_mode(std::size_t job) const {
    using workflow::CacheMode;
    const CacheMode own = workflow().jobs[job].cache_mode;
    const bool restores = may_restore(own) && may_restore(heritage_.cache_mode);
    if (may_save(own) && may_save(heritage_.cache_mode)) return restores ? CacheMode::write : CacheMode::write_only;
    return restores ? CacheMode::read : CacheMode::none;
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
                      .caller = ref,
                      .priority = cell(ref).priority != 0 ? cell(ref).priority : heritage_.priority,
                      .path_after = run_.is_served() ? path_after(index) : Duration()};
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
    const std::size_t recorded =
        is_call(job) ? run_.add_cell(heritage_.nesting, workflow().jobs[job].id.text, cell(ref)) : serial(ref);
    run_.finish_cell(recorded, std::move(result));
    if (!is_call(job)) note_outputs(job, ref.cell, run_.cells()[recorded]);
}

void Instance::note_outputs(std::size_t job, std::size_t index, const store::CellRecord& cell) {
    if (!cell.outputs.empty()) jobs_[job].results[{cell.finished_at, index}].outputs = cell.outputs;
}

void Instance::finish_call(schedule::CellRef ref, const protocol::JobResult& result, bool has_run_again) {
    JobState& state = jobs_[ref.job.job];
    state.is_fresh = state.is_fresh || has_run_again;
    if (!result.outputs.empty()) {
        const std::string prefix = heritage_.nesting.key_prefix + cell(ref).key + "/";
        Timestamp end = 0;
        for (const store::CellRecord& each : run_.cells()) {
            if (each.started_at != 0 && each.cell.starts_with(prefix)) end = std::max(end, each.finished_at);
        }
        state.results[{end, ref.cell}] = result;
    }
    if (result.conclusion == Conclusion::failure && !result.reason.empty()) finish_cell(ref, result);
}

void Instance::finish_job(std::size_t job, Conclusion conclusion) {
    Object outputs;
    for (const auto& [order, result] : std::exchange(jobs_[job].results, {})) {
        for (const auto& [name, value] : result.outputs) {
            if (!is_call(job) || result.conclusion == Conclusion::success || outputs.find(name) == nullptr)
                outputs.set(name, value);
        }
    }
    planner_.record(job, conclusion, std::move(outputs));
    if (!heritage_.caller) run_.finish_job(workflow().jobs[job].id.text, conclusion);
}

protocol::JobResult Instance::result(Conclusion conclusion) const {
    if (earlier_cancellation_) conclusion = combine(conclusion, Conclusion::cancelled);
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
