#pragma once

#include "step_context.hpp"

namespace ciorch::runner {

/// Writes Job::failed_step without its secrets, or else the variables of the job's own `context`. Throws nothing, since
/// the job's result matters more.
void save_failed_step(const StepContext& context);

}  // namespace ciorch::runner
