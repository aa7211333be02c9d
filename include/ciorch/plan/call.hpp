#pragma once

#include <string>

#include "ciorch/plan/planner.hpp"

namespace ciorch::plan {

/// What sets the cells of a called workflow apart from those of its caller. All empty for the run's own workflow.
struct Nesting {
    std::string id_prefix;
    std::string key_prefix;
    std::string name_prefix;
    /// Of the calling cells.
    workflow::Pairs axes;

    /// For the workflow that `cell` of the job `id` calls.
    Nesting inside(const std::string& id, const Cell& cell) const {
        return {id_prefix + id + "/", key_prefix + cell.key + "/", name_prefix + cell.name + " / ", axes_of(id, cell)};
    }
    /// The callers' and its own, of which one with a name that is taken gets the job's id in front.
    workflow::Pairs axes_of(const std::string& id, const Cell& cell) const;
};

/// The `github`, `vars` and `inputs` of a called workflow, from the scope of the calling cell. Throws Error.
expr::Object callee_contexts(const workflow::WorkflowCall& call, const workflow::Workflow& callee,
                             const expr::Scope& caller);

}  // namespace ciorch::plan
