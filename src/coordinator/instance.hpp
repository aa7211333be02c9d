#pragma once

#include <optional>
#include <vector>

#include "ciorch/schedule/scheduler.hpp"

#include "active_run.hpp"

namespace ciorch::coordinator {

/// What an instance gets from whoever starts it.
struct Heritage {
    workflow::Origin origin;
    expr::Object contexts;
    StringMap secrets;
    plan::Nesting nesting;
    /// A called workflow may do no more with caches than its caller.
    workflow::CacheMode cache_mode = workflow::CacheMode::write;
    /// Whether something that it needs has run again, so that no earlier result of its own holds.
    bool follows_rerun = false;
    std::optional<schedule::CellRef> caller;
    /// For the jobs that have none of their own.
    int priority = 0;
    /// How long the jobs that follow the caller are expected to take.
    Duration path_after{};
};

/// One workflow within a run: the run's own, or one that a cell calls. To the scheduler each is a run.
class Instance {
public:
    Instance(ActiveRun& run, Heritage heritage);

    ActiveRun& run() const { return run_; }
    const std::optional<schedule::CellRef>& caller() const { return heritage_.caller; }
    const std::vector<std::vector<std::size_t>>& needs() const { return planner_.needs(); }
    /// An error in `concurrency` makes all jobs fail.
    schedule::RunOptions options();
    /// What an adopted run has recorded.
    const std::optional<store::Cancellation>& earlier_cancellation() const { return earlier_cancellation_; }

    /// Gives the machine of a cell that has a lease.
    using MachineFinder = std::function<schedule::MachineId(const store::CellRecord&)>;
    schedule::Expansion expand(std::size_t job, const MachineFinder& machine_of);
    /// With their serials. `id` is what the scheduler calls this instance.
    std::vector<std::pair<schedule::CellRef, std::size_t>> queued_cells(schedule::RunId id) const;
    /// Returns the jobs whose conditions still hold, which go on.
    std::set<std::size_t> cancel(bool at_once, const std::string& reason);

    bool is_call(std::size_t job) const { return workflow().jobs[job].call.has_value(); }
    const plan::Cell& cell(schedule::CellRef ref) const { return jobs_[ref.job.job].plan.cells[ref.cell]; }
    /// Not for a call.
    std::size_t serial(schedule::CellRef ref) const { return jobs_[ref.job.job].serials[ref.cell]; }
    protocol::Assignment assign(schedule::CellRef ref);
    /// Throws Error.
    Heritage prepare_call(schedule::CellRef ref);

    /// A call is recorded as a cell only when it has ended without its workflow running.
    void finish_cell(schedule::CellRef ref, protocol::JobResult result);
    void finish_call(schedule::CellRef ref, const protocol::JobResult& result, bool has_run_again);
    void finish_job(std::size_t job, Conclusion conclusion);
    /// With the outputs of a called workflow.
    protocol::JobResult result(Conclusion conclusion) const;
    bool has_run_again() const;

private:
    struct JobState {
        plan::JobPlan plan;
        std::vector<std::size_t> serials;
        /// Of the cells and calls with outputs, by their recorded end and their index. That order is the same when a
        /// run is rebuilt.
        std::map<std::pair<Timestamp, std::size_t>, protocol::JobResult> results;
        /// Whether it, or something that it needs, has not kept an earlier result.
        bool is_fresh = false;
        std::optional<expr::Mentions> mentions;
        std::optional<Duration> path_after;
    };

    const workflow::Workflow& workflow() const { return planner_.workflow(); }
    plan::JobPlan plan(std::size_t job);
    bool follows_rerun(std::size_t job) const;
    expr::Object describe_file(const expr::Value& github) const;
    workflow::CacheMode cache_mode(std::size_t job) const;
    Duration path_after(std::size_t job);
    std::size_t admit(std::size_t job, const plan::Cell& cell);
    void admit_call(std::size_t job, const plan::Cell& cell, schedule::CellRequest& request);
    void describe_wait(std::size_t job, const plan::Cell& cell, const store::CellRecord& record,
                       schedule::CellRequest& request);
    void note_outputs(std::size_t job, std::size_t index, const store::CellRecord& cell);
    Strings masks_for(const expr::Value& contexts) const;

    ActiveRun& run_;
    Heritage heritage_;
    plan::Planner planner_;
    std::vector<JobState> jobs_;
    bool has_started_ = false;
    /// Set when no further job may start, whatever its condition.
    std::optional<plan::Verdict> abort_;
    std::string reason_;
    std::optional<store::Cancellation> earlier_cancellation_;
};

}  // namespace ciorch::coordinator
