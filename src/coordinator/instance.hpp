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
};

/// One workflow within a run: the run's own, or one that a cell calls. To the scheduler each is a run.
class Instance {
public:
    Instance(ActiveRun& run, Heritage heritage);

    ActiveRun& run() const { return run_; }
    const std::optional<schedule::CellRef>& caller() const { return heritage_.caller; }
    const std::vector<std::vector<std::size_t>>& needs() const { return planner_.needs(); }
    /// An error cancels the instance.
    std::optional<plan::Concurrency> concurrency();

    schedule::Expansion expand(std::size_t job);
    /// Returns the jobs whose conditions still hold, which go on.
    std::set<std::size_t> cancel(bool at_once, const std::string& reason);

    bool is_call(std::size_t job) const { return workflow().jobs[job].call.has_value(); }
    const plan::Cell& cell(schedule::CellRef ref) const { return jobs_[ref.job.job].plan.cells[ref.cell]; }
    /// Not for a call.
    std::size_t serial(schedule::CellRef ref) const { return jobs_[ref.job.job].first_serial + ref.cell; }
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
        std::size_t first_serial = 0;
        expr::Object outputs;
        /// Whether it, or something that it needs, has not kept an earlier result.
        bool is_fresh = false;
        std::optional<expr::Mentions> mentions;
    };

    const workflow::Workflow& workflow() const { return planner_.workflow(); }
    plan::JobPlan plan(std::size_t job);
    bool follows_rerun(std::size_t job) const;
    expr::Object describe_file(const expr::Value& github) const;
    workflow::CacheMode cache_mode(std::size_t job) const;
    std::optional<Conclusion> admit(std::size_t job, const plan::Cell& cell);

    ActiveRun& run_;
    Heritage heritage_;
    plan::Planner planner_;
    std::vector<JobState> jobs_;
    bool has_started_ = false;
    /// Set when no further job may start, whatever its condition.
    std::optional<plan::Verdict> abort_;
    std::string reason_;
};

}  // namespace ciorch::coordinator
