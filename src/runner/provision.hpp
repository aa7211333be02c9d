#pragma once

// The conda environments and tools that the runner itself asks for. All of it throws Error.

#include "place.hpp"

namespace ciorch::runner {

/// For the job's `conda` key, if it has one.
void provide_job_conda(const Place& place, Watch& watch);

/// Sets $CONDA, unless `variables` or the job's image have a conda. A failure is only a warning, since the step may
/// have no use for it. Returns whether the variables have changed.
bool provide_base_conda(const Place& place, const StringMap& variables, Watch& watch);

/// The start of a command that runs Node for an action: one on `search_path`, or else one from conda.
Strings choose_node(const Place& place, unsigned version, const std::string& search_path, Watch& watch);

/// Passes what a step has added to a base's tool cache on to the repository's later jobs, if it `has_succeeded`. What
/// later steps change there stays in this job.
void keep_cached_tools(const Place& place, bool has_succeeded, Watch& watch);

}  // namespace ciorch::runner
