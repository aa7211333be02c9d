#pragma once

// What sandboxes show and hide. docs/environments.md says the same in words.

#include "ciorch/base/resources.hpp"
#include "ciorch/environment/settings.hpp"
#include "ciorch/os/sandbox.hpp"

namespace ciorch::environment {

/// For a job, without the mounts of its own folders.
os::SandboxPlan plan_job_sandbox(const HostSettings& settings, Path folder,
                                 const std::optional<std::vector<Gpu>>& gpus);

/// For conda, which reads the user's configuration and runs the scripts of packages.
os::SandboxPlan plan_build_sandbox(const HostSettings& settings, Path folder);
/// The same for packages that a job has made. Their scripts see what the job sees, and what is `needed`.
os::SandboxPlan plan_confined_build_sandbox(const HostSettings& settings, Path folder, const std::vector<Path>& needed);

/// Makes a sandbox and ends it. Sets `uses_sandbox` when that works, and otherwise fails with the cause.
Result<void> try_sandbox(HostSettings& settings);

}  // namespace ciorch::environment
