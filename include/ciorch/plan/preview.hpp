#pragma once

#include <string>
#include <vector>

#include "ciorch/plan/planner.hpp"
#include "ciorch/workflow/call_graph.hpp"

namespace ciorch::plan {

/// Many cells share one.
using KeyList = std::shared_ptr<const Strings>;

struct PreviewJob {
    std::string id;
    /// Indices into the preview.
    std::vector<std::size_t> needs;
    /// Its cells depend on what another job will output, or on a workflow yet to be fetched, so one stands for them
    /// all.
    bool deferred = false;
    /// Its `if`, when that depends on what another job will output.
    std::string open_condition;
    std::vector<Cell> cells;
    /// For each cell, the keys of those that it waits for.
    std::vector<std::vector<KeyList>> needed_cells;
    /// Its own, or that of the job that calls its workflow.
    std::optional<Sample> sample;
    /// In the graph that was previewed.
    const workflow::Job* source = nullptr;
};

struct PreviewOptions {
    /// `github`, `inputs` and `vars`.
    expr::Object contexts;
    Strings job_globs;
    Strings matrix_terms;
    Strings skip_platforms;
};

/// The cells of a run in which every job succeeds, each job after those that it needs. A call of a workflow that has
/// been read is replaced by that workflow's jobs. Fails when the matrix terms match
/// nothing. Throws Error for job globs that match nothing, and for a run past the limit on cells.
Result<std::vector<PreviewJob>> preview(const workflow::CallGraph& workflows, const PreviewOptions& options);

}  // namespace ciorch::plan
