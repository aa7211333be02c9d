#pragma once

// The conda environments that the runner itself asks for. All of it throws Error.

#include "place.hpp"

namespace ciorch::runner {

/// For the job's `conda` key, if it has one.
void provide_job_conda(const Place& place, Watch& watch);

/// Sets $CONDA, unless `variables` or the job's image have a conda. A failure is only a warning, since the step may
/// have no use for it. Returns whether the variables have changed.
bool provide_base_conda(const Place& place, const StringMap& variables, Watch& watch);

/// The start of a command that runs Node.
Strings provide_node(const Place& place, unsigned version, Watch& watch);

}  // namespace ciorch::runner
