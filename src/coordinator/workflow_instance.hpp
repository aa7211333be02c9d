#pragma once

#include <optional>
#include <vector>

#include "ciorch/schedule/scheduler.hpp"

#include "job_permissions.hpp"
#include "records/active_run.hpp"

namespace ciorch::coordinator {

/// What an instance gets from whoever starts it.
struct CallContext {
    workflow::Origin origin;
    expr::Object contexts;
    /// From the run's secrets as they are now. Throws Error.
    std::function<StringMap()> read_secrets;
    plan::Nesting nesting;
    /// Of a called workflow.
    Strings job_globs;
    /// A called workflow may do no more with caches than its caller.
    workflow::CacheMode cache_mode = workflow::CacheMode::write;
    /// Whether something that it needs has run again, so that no earlier result of its own holds.
    bool follows_rerun = false;
    std::optional<schedule::CellRef> caller;
    /// For the jobs that have none of their own.
    int priority = 0;
    /// How long the jobs that follow the caller are expected to take.
    Duration path_after{};
    /// The caller's.
    std::optional<AskedPermissions> permissions;
};

/// What a job is sent, but for its credentials.
struct PreparedJob {
    protocol::Assignment assignment;
    /// Set when a token with these is still to take the placeholder's place.
    std::optional<workflow::Permissions> token;
    bool gets_id_tokens = false;
};

/// One workflow within a run: the run's own, or one that a cell calls. To the scheduler each is a run.
class WorkflowInstance {
public:
    /// Throws what CallContext::read_secrets does.
    WorkflowInstance(ActiveRun& run, CallContext call_context);

    ActiveRun& run() const { return run_; }
    const std::optional<schedule::CellRef>& caller() const { return call_context_.caller; }
    const std::vector<std::vector<std::size_t>>& needs() const { return planner_.needs(); }
    /// An error in `concurrency` makes all jobs fail.
    schedule::RunOptions options();
    /// What an adopted run has recorded.
    const std::optional<store::Cancellation>& earlier_cancellation() const { return earlier_cancellation_; }

    /// Gives the machine of a cell that has a lease.
    using MachineFinder = std::function<schedule::MachineId(const store::CellRecord&)>;
    schedule::Expansion expand(std::size_t job, const MachineFinder& machine_of);
    /// A gated cell whose counterparts have ended, or one that has been dropped meanwhile.
    std::optional<plan::CellIndex> take_ready() { return planner_.outcomes().take_ready(); }
    schedule::CellRequest open(plan::CellIndex index, const MachineFinder& machine_of);
    /// What a gated cell waits for; empty for any other.
    std::string awaited_by(schedule::CellRef ref) const;
    /// What the scheduler calls the states that an agent keeps of the cell; none unless the run may be resumed.
    Strings saved_states_of(const store::CellRecord& cell) const;
    /// With their serials. `id` is what the scheduler calls this instance; `only` has the serials that matter.
    std::vector<std::pair<schedule::CellRef, std::size_t>> queued_cells(
        schedule::RunId id, const std::optional<std::set<std::size_t>>& only = {}) const;
    struct Exemptions {
        /// The jobs that go on: those whose conditions still hold, and those whose cells are asked one by one.
        std::set<std::size_t> jobs;
        /// Of the latter, the cells that do not.
        std::vector<plan::CellIndex> stopped_cells;
    };
    Exemptions cancel(bool at_once, const std::string& reason);

    bool is_call(std::size_t job) const { return workflow().jobs[job].call.has_value(); }
    const plan::Cell& cell(schedule::CellRef ref) const { return jobs_[ref.job.job].plan.cells[ref.cell]; }
    /// Not for a call.
    std::size_t serial(schedule::CellRef ref) const { return jobs_[ref.job.job].serials[ref.cell]; }
    /// Reads the secrets and the environment's rules anew, since the cell may have waited for days. Returns why it may
    /// not start; empty when it may.
    std::string clear_for_start(schedule::CellRef ref);
    PreparedJob prepare(schedule::CellRef ref);
    /// Throws Error.
    CallContext prepare_call(schedule::CellRef ref);

    /// A call is recorded as a cell only when it has ended without its workflow running.
    void finish_cell(schedule::CellRef ref, protocol::JobResult result);
    void finish_call(schedule::CellRef ref, const protocol::JobResult& result, const WorkflowInstance& callee);
    void finish_job(std::size_t job, Conclusion conclusion);
    /// With the outputs of a called workflow.
    protocol::JobResult result(Conclusion conclusion) const;

private:
    struct JobState {
        plan::JobPlan plan;
        std::vector<std::size_t> serials;

        std::optional<expr::Mentions> mentions;
        std::optional<Duration> path_after;
    };

    const workflow::Workflow& workflow() const { return planner_.workflow(); }
    const std::string& id_of(std::size_t job) const { return workflow().jobs[job].id.text; }
    /// Returns its serial.
    std::size_t add_record(plan::CellIndex index);
    plan::JobPlan plan(std::size_t job);
    bool follows_rerun(plan::CellIndex index) const;
    expr::Object describe_file(const expr::Value& github) const;
    workflow::CacheMode cache_mode(std::size_t job) const;
    Duration path_after(std::size_t job);
    schedule::CellRequest admit(plan::CellIndex index, const MachineFinder& machine_of);
    std::string environment_refusal(const std::string& environment);
    bool lacks_approval(const store::CellRecord& record) const;
    Duration rest_of_timer(const store::CellRecord& record) const;
    void settle_without_running(plan::CellIndex index);
    void admit_call(plan::CellIndex index, schedule::CellRequest& request);
    void describe_wait(std::size_t job, const plan::Cell& cell, const store::CellRecord& record,
                       schedule::CellRequest& request);
    void note_result(plan::CellIndex index, const store::CellRecord& record);
    AskedPermissions permissions_of(std::size_t job) const;
    std::string permission_refusal(std::size_t job) const;
    protocol::Assignment assign(schedule::CellRef ref);
    Strings masks_for(const expr::Value& contexts) const;

    ActiveRun& run_;
    CallContext call_context_;
    /// As they were when the last cell started.
    StringMap secrets_;
    plan::Planner planner_;
    std::vector<JobState> jobs_;
    bool has_started_ = false;
    /// Set when no further job may start, whatever its condition.
    std::optional<plan::Verdict> abort_;
    std::string reason_;
    std::optional<store::Cancellation> earlier_cancellation_;
};

}  // namespace ciorch::coordinator
