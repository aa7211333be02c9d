#pragma once

#include "ciorch/environment/bases.hpp"
#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::environment {

/// Has the plan show the base, with the means to reach the network and to run `ciorch inside`.
void put_base_in(os::SandboxPlan& plan, const Base& base, const HostSettings& settings);
/// What only a job needs besides: the user's mirrors, the way to its supervisor's `inbox`, and the GPUs' driver.
void equip_base_for_job(os::SandboxPlan& plan, const Base& base, const HostSettings& settings, const Path& inbox,
                        bool has_gpus);

}  // namespace ciorch::environment
