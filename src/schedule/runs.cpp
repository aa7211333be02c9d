#include <algorithm>

#include "state.hpp"

namespace ciorch::schedule {
namespace {

/// How long a cancelled run may go on, as on GitHub.
constexpr Duration run_cancel_timeout = std::chrono::minutes(5);

}  // namespace

RunId SchedulerState::add_run(const std::vector<std::vector<std::size_t>>& needs, RunOptions options) {
    const RunId id = next_run_++;
    RunState& run = runs_[id] = {std::vector<JobState>(needs.size()), std::move(options), needs.size()};
    for (std::size_t job = 0; job < needs.size(); ++job) {
        run.jobs[job].missing_needs = needs[job].size();
        for (const std::size_t need : needs[job])
            (run.options.overlaps.contains({job, need}) ? run.jobs[need].followers : run.jobs[need].dependents)
                .push_back(job);
    }
    if (run.options.resumed) {
        run.options.approval.clear();
        force_enter_group(id);
        admit_run(id);
    } else if (run.options.approval.empty()) {
        enter_group(id);
    } else {
        set_deadline(run.deadline, id, time_left(wait_limits_.for_approval, run.options.waited));
    }
    return id;
}

bool SchedulerState::approve(RunId id) {
    const auto found = runs_.find(id);
    if (found == runs_.end() || found->second.options.approval.empty()) return false;
    RunState& run = found->second;
    run.options.approval.clear();
    set_deadline(run.deadline, id, std::nullopt);
    enter_group(id);
    return true;
}

void SchedulerState::expand(JobRef ref, Expansion expansion) {
    JobState& job = job_at(ref);
    job.is_expanded = true;
    job.fail_fast = expansion.fail_fast;
    job.max_parallel = std::max<std::size_t>(expansion.max_parallel, 1);
    job.unfinished = expansion.cells.size();
    job.cells.reserve(expansion.cells.size());
    for (CellRequest& request : expansion.cells) job.cells.push_back({std::move(request)});
    for (std::size_t i = 0; i < job.cells.size(); ++i) register_cell({ref, i});
    changed_jobs_.push_back(ref);
    count_need(ref.run, job.followers);
}

void SchedulerState::count_need(RunId id, const std::vector<std::size_t>& dependents) {
    for (const std::size_t job : dependents) {
        if (--job_at({id, job}).missing_needs == 0) decisions_.emplace_back(JobReady{{id, job}});
    }
}

void SchedulerState::cancel_run(RunId id, const std::set<std::size_t>& spared, bool at_once,
                                const std::string& reason) {
    const auto found = runs_.find(id);
    if (found == runs_.end()) return;
    RunState& run = found->second;
    run.conclusion = combine(run.conclusion, Conclusion::cancelled);
    run.options.approval.clear();
    if (!std::exchange(run.is_cancelled, true)) set_deadline(run.deadline, id, run_cancel_timeout);
    if (!run.is_admitted) {
        leave_group(id);
        admit_run(id);
    }
    for (std::size_t job = 0; job < run.jobs.size(); ++job) {
        if (!spared.contains(job)) stop_job({id, job}, at_once, reason);
    }
}

std::string SchedulerState::awaited_by(RunId id) const {
    const auto found = runs_.find(id);
    if (found == runs_.end() || found->second.is_admitted) return {};
    const RunOptions& options = found->second.options;
    if (!options.approval.empty()) return "approval for " + options.approval;
    return options.concurrency ? fmt::format("the concurrency group '{}'", options.concurrency->group) : "";
}

void SchedulerState::admit_run(RunId id) {
    RunState& run = runs_.at(id);
    run.is_admitted = true;
    if (std::exchange(run.has_offered_jobs, true)) {
        settle_later(id);
        return;
    }
    for (std::size_t job = 0; job < run.jobs.size(); ++job) {
        if (run.jobs[job].missing_needs == 0) decisions_.emplace_back(JobReady{{id, job}});
    }
}

void SchedulerState::expire_run(RunId id) {
    const std::string approval = std::exchange(runs_.at(id).options.approval, {});
    decisions_.emplace_back(StopRun{
        id, true,
        approval.empty()
            ? "the run did not end in time after being cancelled"
            : fmt::format("waited {} for approval for {}", format_duration(wait_limits_.for_approval), approval)});
}

void SchedulerState::settle_later(RunId id) {
    const std::vector<JobState>& jobs = runs_.at(id).jobs;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
        if (jobs[job].is_expanded) changed_jobs_.push_back({id, job});
    }
}

void SchedulerState::settle(JobRef ref) {
    JobState& job = job_at(ref);
    if (!is_rebuilding_ && !job.failed_fast.empty()) stop_job(ref, false, std::exchange(job.failed_fast, {}));
    const bool may_move = !is_rebuilding_ && runs_.at(ref.run).is_admitted;
    while (may_move && job.active < job.max_parallel && job.next_held < job.held.size()) {
        const std::size_t index = job.held[job.next_held++];
        if (job.cells[index].phase == Phase::held) release_cell({ref, index});
    }
    if (job.unfinished == 0 && !std::exchange(job.finished, true)) finish_job(ref);
}

/// From the last cell to the first, so that none is handed a concurrency group on the way.
void SchedulerState::stop_job(JobRef ref, bool at_once, const std::string& reason) {
    for (std::size_t cell = job_at(ref).cells.size(); cell-- > 0;) stop_cell({ref, cell}, at_once, reason);
}

void SchedulerState::finish_job(JobRef ref) {
    RunState& run = runs_.at(ref.run);
    const JobState& job = run.jobs[ref.job];
    decisions_.emplace_back(JobFinished{ref, job.conclusion});
    run.conclusion = combine(run.conclusion, job.conclusion);
    count_need(ref.run, job.dependents);
    if (--run.unfinished > 0) return;
    decisions_.emplace_back(RunFinished{ref.run, run.conclusion});
    set_deadline(run.deadline, ref.run, std::nullopt);
    leave_group(ref.run);
    runs_.erase(ref.run);
}

}  // namespace ciorch::schedule
