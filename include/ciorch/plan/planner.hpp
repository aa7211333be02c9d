#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ciorch/base/conclusion.hpp"
#include "ciorch/base/shard.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/plan/demand.hpp"
#include "ciorch/plan/outcomes.hpp"
#include "ciorch/plan/selection.hpp"

namespace ciorch::plan {

/// Why a cell ends without running.
struct Verdict {
    Conclusion conclusion;
    std::string reason;
    /// It is skipped for its platform, which holds back nothing that needs it.
    bool is_left_out = false;
};

struct Cell {
    /// Such as `test/python=3.11,cxx=g++`: unique in the workflow, and the same in the next run.
    std::string key;
    std::string name;
    expr::Value matrix;
    /// Its place among all combinations, whatever `--matrix` chose.
    std::size_t index = 0;
    Strings runs_on;
    Demand demand;
    std::optional<Concurrency> concurrency;
    std::string environment;
    Duration timeout{};
    /// How long it may go on after being cancelled.
    Duration cancel_timeout{};
    bool continue_on_error = false;
    std::optional<Verdict> verdict;
    /// Higher goes first.
    int priority = 0;
    /// Extra attempts after a failure.
    int retry = 0;
    /// What its key says.
    workflow::Pairs axes;
    /// It waits for its counterparts, and has only its key, name and matrix until Planner::open().
    bool is_gated = false;
    /// Each shard is planned, run and recorded as a cell of its own.
    Shard shard;
};

/// How many cells were sampled, of the total that the matrix allows.
struct Sample {
    std::size_t cells = 0;
    std::size_t total = 0;
};

/// A job that is skipped, or cannot be expanded, has one cell with a verdict.
struct JobPlan {
    bool fail_fast = true;
    std::size_t max_parallel = 1;
    std::size_t combinations = 1;
    std::vector<Cell> cells;
    /// Unset unless it has left cells out.
    std::optional<Sample> sample;
};

/// The coordinator's share of evaluation for one workflow: it takes the results of cells and jobs, and expands the jobs
/// that need them. For each job: plan(), enter(), open() for each gated cell, and the records in outcomes().
class Planner {
public:
    /// `contexts` holds `github`, `inputs` and `vars`. `filter` must outlive the planner. Throws as select_jobs() does.
    Planner(std::shared_ptr<const workflow::Workflow> workflow, expr::Object contexts, Strings job_globs,
            MatrixFilter& filter, Strings skip_platforms = {});

    const workflow::Workflow& workflow() const { return *workflow_; }
    const std::vector<std::vector<std::size_t>>& needs() const { return outcomes_.needs(); }
    bool is_selected(std::size_t job) const { return selected_[job]; }
    /// For the workflow that the job calls, all of which runs when a selected job needs this one.
    Strings globs_for_callee(std::size_t job) const {
        return dependents_[job].empty() ? globs_inside(workflow_->jobs[job], job_globs_) : Strings();
    }
    /// Whether `job` can be planned once `need` has been entered. Its other needs must have been recorded.
    bool overlaps(std::size_t job, std::size_t need) const;
    Outcomes& outcomes() { return outcomes_; }
    const Outcomes& outcomes() const { return outcomes_; }

    /// An error becomes a verdict.
    JobPlan plan(std::size_t job) { return plan_as(job, workflow_->jobs[job]); }
    /// Plans `variant` in the job's place.
    JobPlan plan_as(std::size_t job, const workflow::Job& variant);
    JobPlan conclude(std::size_t job, Verdict verdict) const;
    /// Records the final plan, and gates the cells of a job that has a `match`.
    void enter(std::size_t job, JobPlan& plan);
    /// Evaluates a gated cell that is ready. One that `has_started` is not asked for its condition again.
    void open(CellIndex index, const workflow::Job& variant, JobPlan& plan, bool has_started = false) const;

    /// What `cancelled()` is from now on.
    void set_cancelled(bool is_cancelled) { cancelled_ = is_cancelled; }
    /// Whether the job's `if` still holds for the cell.
    bool is_wanted(CellIndex index) const;

    /// The `jobs` context, for the outputs of a reusable workflow.
    expr::Scope final_scope() const;
    /// With `needs`, `strategy` and `matrix`. It must not outlive the planner.
    expr::Scope cell_scope(CellIndex index, const JobPlan& plan) const;

private:
    class Chooser;
    /// Unset for the job as a whole, whose status then leaves out the needs with `match`.
    using OwnCell = std::optional<std::size_t>;

    expr::Scope scope_of(std::size_t job, OwnCell cell) const;
    /// Null for one that does not count yet.
    const OutcomeSummary* summary_of(std::size_t job, OwnCell cell, std::size_t need) const;
    bool status(std::size_t job, OwnCell cell, std::string_view function, const expr::Array& arguments) const;
    bool may_run(std::size_t job, const workflow::Condition& condition, const expr::Scope& scope) const;
    Verdict skip_verdict(std::size_t job, OwnCell cell, const workflow::Condition& condition) const;
    JobPlan expand(std::size_t job, const workflow::Job& variant, expr::Scope scope);

    std::shared_ptr<const workflow::Workflow> workflow_;
    expr::Object contexts_;
    Strings job_globs_;
    MatrixFilter& filter_;
    Strings skip_platforms_;
    std::vector<bool> selected_;
    /// For each job, the selected ones that need it.
    std::vector<std::vector<std::size_t>> dependents_;
    Outcomes outcomes_;
    bool cancelled_ = false;
};

}  // namespace ciorch::plan
