#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ciorch/base/conclusion.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/plan/demand.hpp"
#include "ciorch/plan/selection.hpp"

namespace ciorch::plan {

/// Why a cell ends without running.
struct Verdict {
    Conclusion conclusion;
    std::string reason;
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
};

/// A job that is skipped, or cannot be expanded, has one cell with a verdict.
struct JobPlan {
    bool fail_fast = true;
    std::size_t max_parallel = 1;
    std::size_t combinations = 1;
    std::vector<Cell> cells;
};

/// The coordinator's share of evaluation for one workflow: it is told how jobs ended, and expands those that need them.
class Planner {
public:
    /// `contexts` holds `github`, `inputs` and `vars`. `filter` must outlive the planner. Throws as select_jobs() does.
    Planner(std::shared_ptr<const workflow::Workflow> workflow, expr::Object contexts, const Strings& job_globs,
            MatrixFilter& filter);

    const workflow::Workflow& workflow() const { return *workflow_; }
    const std::vector<std::vector<std::size_t>>& needs() const { return needs_; }
    bool is_selected(std::size_t job) const { return selected_[job]; }

    /// All that the job needs must have been recorded. An error becomes a verdict.
    JobPlan plan(std::size_t job) { return plan_as(job, workflow_->jobs[job]); }
    /// Plans `variant` in the job's place.
    JobPlan plan_as(std::size_t job, const workflow::Job& variant);
    JobPlan conclude(std::size_t job, Verdict verdict) const;
    void record(std::size_t job, Conclusion conclusion, expr::Object outputs);

    /// What `cancelled()` is from now on.
    void set_cancelled(bool is_cancelled) { cancelled_ = is_cancelled; }
    /// Whether the job's `if` still holds.
    bool is_wanted(std::size_t job) const;

    /// The `jobs` context, for the outputs of a reusable workflow.
    expr::Scope final_scope() const;
    /// With `needs`, `strategy` and `matrix`. It must not outlive the planner.
    expr::Scope cell_scope(std::size_t job, const JobPlan& plan, const Cell& cell) const;

private:
    struct Outcome {
        Conclusion conclusion = Conclusion::skipped;
        /// As `needs.JOB` shows it.
        expr::Value context;
        /// A job that did not succeed, and one that failed, among this one and all that it needs, however indirectly.
        std::optional<std::size_t> unsuccessful;
        bool failed = false;
    };

    expr::Scope job_scope(std::size_t job) const;
    bool status(std::size_t job, std::string_view function, const expr::Array& arguments) const;
    Verdict skip_verdict(std::size_t job, const workflow::Condition& condition) const;
    JobPlan expand(std::size_t job, const workflow::Job& variant, expr::Scope scope);

    std::shared_ptr<const workflow::Workflow> workflow_;
    expr::Object contexts_;
    MatrixFilter& filter_;
    std::vector<std::vector<std::size_t>> needs_;
    std::vector<bool> selected_;
    std::vector<bool> needed_;
    std::vector<Outcome> outcomes_;
    bool cancelled_ = false;
};

}  // namespace ciorch::plan
