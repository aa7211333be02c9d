#include "instance.hpp"

#include <algorithm>
#include <ranges>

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
      secrets_(heritage_.read_secrets()),
      planner_(run.launch().workflows->find(heritage_.origin), heritage_.contexts,
               heritage_.caller ? Strings() : run.launch().request.job_globs, run.filter(),
               run.launch().request.skip_platforms),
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
    options.caller = heritage_.caller;
    options.resumed = run_.has_unclaimed(heritage_.nesting.key_prefix);
    if (run_.launch().adopted) options.waited = time_since(record.started_at);
    try {
        options.concurrency = plan::evaluate_concurrency(workflow().concurrency, {heritage_.contexts});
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

plan::JobPlan Instance::plan(std::size_t job) {
    std::optional<plan::Verdict> abort = abort_;
    if (const auto& earlier = earlier_cancellation_) {
        // Each job is planned as it was then: before the cancellation or after.
        const bool came_after = std::ranges::count(earlier->planned, job) == 0;
        planner_.set_cancelled(came_after);
        const bool has_cells = run_.has_unclaimed(heritage_.nesting.key_prefix + workflow().jobs[job].id.text + "/");
        const auto* single = run_.find_unclaimed(heritage_.nesting.key_prefix + workflow().jobs[job].id.text);
        // One that is still gated may stand for a whole matrix that was never expanded.
        const bool is_under_way = single != nullptr && single->status != Status::completed && single->queued_at != 0;
        const bool was_given_cells = has_cells || is_under_way;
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

bool Instance::follows_rerun(plan::CellIndex index) const {
    return heritage_.follows_rerun || planner_.outcomes().follows_run(index);
}

bool Instance::has_run_again() const {
    return std::ranges::any_of(std::views::iota(std::size_t{0}, jobs_.size()),
                               [&](std::size_t job) { return planner_.outcomes().of_job(job).has_run; });
}

bool Instance::has_left_out() const {
    return std::ranges::any_of(std::views::iota(std::size_t{0}, jobs_.size()),
                               [&](std::size_t job) { return planner_.outcomes().has_left_out(job); });
}

schedule::Expansion Instance::expand(std::size_t job, const MachineFinder& machine_of) {
    has_started_ = true;
    JobState& state = jobs_[job];
    const std::string& id = workflow().jobs[job].id.text;
    state.plan = plan(job);
    planner_.enter(job, state.plan);
    if (const auto& sample = state.plan.sample)
        run_.note_sample({heritage_.nesting.id_prefix + id, sample->cells, sample->total});
    state.serials.resize(state.plan.cells.size());
    // Or a failure that is kept would cancel the cells that were chosen.
    const bool fails_fast = state.plan.fail_fast && run_.record().chosen_cells.empty();
    schedule::Expansion expansion{fails_fast, state.plan.max_parallel};
    expansion.cells.reserve(state.plan.cells.size());
    for (std::size_t index = 0; index < state.plan.cells.size(); ++index) {
        const plan::Cell& cell = state.plan.cells[index];
        if (planner_.is_selected(job) && !is_call(job))
            state.serials[index] = run_.add_cell(heritage_.nesting, id, cell);
        expansion.cells.push_back(cell.is_gated ? schedule::CellRequest{.is_gated = true}
                                                : admit({job, index}, machine_of));
    }
    return expansion;
}

schedule::CellRequest Instance::open(plan::CellIndex index, const MachineFinder& machine_of) {
    JobState& state = jobs_[index.job];
    const plan::Cell& cell = state.plan.cells[index.cell];
    const std::size_t serial = state.serials[index.cell];
    // Only in an adopted run.
    const bool has_started = is_call(index.job)
                                 ? run_.has_unclaimed(heritage_.nesting.key_prefix + cell.key + "/")
                                 : run_.cells()[serial].started_at != 0 || run_.cells()[serial].lease.has_value();
    if (earlier_cancellation_) planner_.set_cancelled(true);
    planner_.open(index, workflow().jobs[index.job], state.plan, has_started);
    if (!is_call(index.job)) run_.open_cell(serial, heritage_.nesting, cell);
    return admit(index, machine_of);
}

std::string Instance::awaited_by(schedule::CellRef ref) const {
    return planner_.outcomes().awaited_by({ref.job.job, ref.cell});
}

schedule::CellRequest Instance::admit(plan::CellIndex index, const MachineFinder& machine_of) {
    JobState& state = jobs_[index.job];
    const plan::Cell& cell = state.plan.cells[index.cell];
    schedule::CellRequest request{.concurrency = cell.concurrency,
                                  .timeout = cell.timeout,
                                  .cancel_timeout = cell.cancel_timeout,
                                  .continue_on_error = cell.continue_on_error,
                                  .name = heritage_.nesting.name_prefix + cell.name,
                                  .priority = cell.priority != 0 ? cell.priority : heritage_.priority};
    if (!planner_.is_selected(index.job)) {
        request.concluded = Conclusion::skipped;
        planner_.outcomes().record_cell(index, {Conclusion::skipped});
        return request;
    }
    if (is_call(index.job) && !cell.verdict) {
        admit_call(index, request);
        return request;
    }
    if (is_call(index.job))
        state.serials[index.cell] = run_.add_cell(heritage_.nesting, workflow().jobs[index.job].id.text, cell);
    const store::CellRecord& record = run_.cells()[state.serials[index.cell]];
    if (record.status == Status::queued && !record.lease) settle_without_running(index);
    request.concluded = record.conclusion;
    if (record.conclusion) note_result(index, record);
    if (!record.conclusion) describe_wait(index.job, cell, record, request);
    // Not by this machine's clock, which may have jumped. The agent keeps to the timeout by its own.
    if (record.lease) request.resumed = {machine_of(record), record.lease->gpu_ids, run_.time_in_steps(record.serial)};
    return request;
}

/// By the rules as they are now.
std::string Instance::environment_refusal(const std::string& environment) {
    if (environment.empty()) return {};
    try {
        run_.refresh_values();
    } catch (const Error& error) {
        return fmt::format("the rules of the environment '{}' cannot be read: {}", environment, error.what());
    }
    return deployment_refusal(run_.launch(), environment);
}

bool Instance::lacks_approval(const store::CellRecord& record) const {
    const Deployment* deployment = find_deployment(run_.launch(), record.environment);
    return deployment != nullptr && deployment->needs_approval && record.approved_by.empty();
}

std::string Instance::clear_for_start(schedule::CellRef ref) {
    const store::CellRecord& record = run_.cells()[serial(ref)];
    if (!run_.is_served()) return {};
    try {
        run_.refresh_values();
        secrets_ = heritage_.read_secrets();
    } catch (const Error& error) {
        return fmt::format("its secrets cannot be read: {}", error.what());
    }
    if (std::string refusal = deployment_refusal(run_.launch(), record.environment); !refusal.empty()) return refusal;
    if (!lacks_approval(record)) return {};
    return fmt::format("the environment '{}' has come to need approval since the job was queued; rerun it",
                       record.environment);
}

/// Completes the cell's record if it is not to run.
void Instance::settle_without_running(plan::CellIndex index) {
    const plan::Cell& cell = jobs_[index.job].plan.cells[index.cell];
    const std::size_t serial = jobs_[index.job].serials[index.cell];
    if (cell.verdict && cell.verdict->is_left_out) {
        run_.leave_out_cell(serial, cell.verdict->reason);
    } else if (cell.verdict) {
        run_.finish_cell(serial, {cell.verdict->conclusion, cell.verdict->reason});
    } else if (std::string refusal = environment_refusal(cell.environment); !refusal.empty()) {
        run_.finish_cell(serial, {Conclusion::failure, std::move(refusal)});
    } else if (!follows_rerun(index)) {
        run_.carry_over(serial);
    }
}

/// Only in an adopted run is there anything to find of a call.
void Instance::admit_call(plan::CellIndex index, schedule::CellRequest& request) {
    const plan::Cell& cell = jobs_[index.job].plan.cells[index.cell];
    const std::string key = heritage_.nesting.key_prefix + cell.key;
    if (run_.find_unclaimed(key) != nullptr) {
        const store::CellRecord& record =
            run_.cells()[run_.add_cell(heritage_.nesting, workflow().jobs[index.job].id.text, cell)];
        request.concluded = record.conclusion;
        if (record.conclusion) note_result(index, record);
    } else if (run_.has_unclaimed(key + "/")) {
        request.resumed.emplace();
    }
}

void Instance::describe_wait(std::size_t job, const plan::Cell& cell, const store::CellRecord& record,
                             schedule::CellRequest& request) {
    request.demand = cell.demand;
    if (!run_.is_served()) return;
    request.demand->needs_isolation = run_.needs_isolation();
    request.remaining_path = run_.forecast().of_cell(record.cell, record.id) + path_after(job);
    request.environments = run_.forecast().environments_of(record.cell);
    request.waited = time_since(record.queued_at);
    if (!lacks_approval(record)) return;
    request.approval = fmt::format("the environment '{}'", cell.environment);
    run_.ask_for_approval(record.serial);
}

std::vector<std::pair<schedule::CellRef, std::size_t>> Instance::queued_cells(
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

Instance::Mercy Instance::cancel(bool at_once, const std::string& reason) {
    planner_.set_cancelled(true);
    if (reason_.empty()) reason_ = reason;
    if (!abort_ && (at_once || !has_started_)) abort_ = {Conclusion::cancelled, reason};
    store::Cancellation cancellation{heritage_.nesting.key_prefix, reason, at_once};
    Mercy mercy;
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
        const auto& cells = jobs_[job].plan.cells;
        if (cells.empty()) continue;
        cancellation.planned.push_back(job);
        const bool is_matched = planner_.outcomes().is_matched(job);
        if (abort_ || (!is_matched && !planner_.is_wanted({job, 0}))) continue;
        mercy.jobs.insert(job);
        for (std::size_t cell = 0; is_matched && cell < cells.size(); ++cell) {
            if (!cells[cell].is_gated && !planner_.is_wanted({job, cell})) mercy.but_for.push_back({job, cell});
        }
    }
    run_.note_cancellation(std::move(cancellation));
    return mercy;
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
    expr::Scope scope = planner_.cell_scope({index, ref.cell}, jobs_[index].plan);
    Heritage heritage{.origin = heritage_.origin.callee(call.uses.text),
                      .read_secrets = heritage_.read_secrets,
                      .nesting = heritage_.nesting.inside(job.id.text, cell(ref)),
                      .cache_mode = cache_mode(index),
                      .follows_rerun = follows_rerun({index, ref.cell}),
                      .caller = ref,
                      .priority = cell(ref).priority != 0 ? cell(ref).priority : heritage_.priority,
                      .path_after = run_.is_served() ? path_after(index) : Duration()};
    const auto callee = run_.launch().workflows->find(heritage.origin);
    if (!callee) throw Error("'{}' was not read when the run began", call.uses.text);
    heritage.contexts = plan::callee_contexts(call, *callee, scope);
    if (call.inherits_secrets) return heritage;

    heritage.read_secrets = [&call, scope, read_callers = heritage_.read_secrets]() mutable {
        StringMap secrets = read_callers();
        scope.contexts.set("secrets", Object(secrets));
        std::erase_if(secrets, [](const auto& secret) { return !equals_ignoring_case(secret.first, "GITHUB_TOKEN"); });
        for (auto& [name, value] : call.secrets.pairs(scope)) secrets[name] = std::move(value);
        return secrets;
    };
    return heritage;
}

void Instance::finish_cell(schedule::CellRef ref, protocol::JobResult result) {
    const std::size_t job = ref.job.job;
    const std::size_t recorded =
        is_call(job) ? run_.add_cell(heritage_.nesting, workflow().jobs[job].id.text, cell(ref)) : serial(ref);
    // A gated cell of an adopted run is dropped a second time.
    if (!run_.cells()[recorded].conclusion) run_.finish_cell(recorded, std::move(result));
    note_result({job, ref.cell}, run_.cells()[recorded]);
}

void Instance::note_result(plan::CellIndex index, const store::CellRecord& record) {
    const plan::Cell& cell = jobs_[index.job].plan.cells[index.cell];
    planner_.outcomes().record_cell(index, {record.conclusion.value(), cell.continue_on_error, record.outputs,
                                            record.finished_at, !cell.verdict && !record.is_kept, record.left_out});
}

void Instance::finish_call(schedule::CellRef ref, const protocol::JobResult& result, const Instance& callee) {
    if (result.conclusion == Conclusion::failure && !result.reason.empty()) {
        finish_cell(ref, result);
        return;
    }
    Timestamp end = 0;
    if (!result.outputs.empty()) {
        const std::string prefix = heritage_.nesting.key_prefix + cell(ref).key + "/";
        for (const store::CellRecord& each : run_.cells()) {
            if (each.started_at != 0 && each.cell.starts_with(prefix)) end = std::max(end, each.finished_at);
        }
    }
    planner_.outcomes().record_cell(
        {ref.job.job, ref.cell},
        {result.conclusion, cell(ref).continue_on_error, result.outputs, end, callee.has_run_again(),
         result.conclusion == Conclusion::skipped && callee.has_left_out()});
}

void Instance::finish_job(std::size_t job, Conclusion conclusion) {
    conclusion = planner_.outcomes().record_job(job, conclusion);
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
