#pragma once

#include "ciorch/workflow/load.hpp"

namespace ciorch::plan {

/// Adds an error for each thing in a valid workflow that ciorch takes and GitHub does not.
void check_for_github(workflow::LoadedWorkflow& loaded);

}  // namespace ciorch::plan
