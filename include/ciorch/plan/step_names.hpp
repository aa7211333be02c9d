#pragma once

// What `--from` and `--skip-step` can name before a run. The steps inside actions are not known yet.

#include "ciorch/workflow/call_graph.hpp"

namespace ciorch::plan {

using Workflows = std::vector<std::shared_ptr<const workflow::CallGraph>>;

/// The names and the `uses` of all their steps, with any expressions as they are written.
Strings step_names(const Workflows& workflows);
/// Whether the glob matches one of those names, or may once its expressions have values.
bool may_match_step(std::string_view glob, const Strings& names);
/// Throws Error unless `step` is empty, or may be the number, id or name of one of their steps.
void check_first_step(const std::string& step, const Workflows& workflows);

}  // namespace ciorch::plan
