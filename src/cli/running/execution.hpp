// Heeds the options that `run` and `rerun` share, wherever the jobs run. All of it throws Error.
#pragma once

#include "ciorch/coordinator/launch.hpp"

#include "../commands.hpp"

namespace ciorch::cli {

/// Adds the secrets, variables and options of `execution`, which go over what `launch` has.
void apply(const Execution& execution, coordinator::Launch& launch);
/// Refuses options that cannot be met, and removes an old report, which could be taken for this run's.
void check(const Execution& execution);

}  // namespace ciorch::cli
