// Heeds the options that `run` and `rerun` share, wherever the jobs run. All of it throws Error.
#pragma once

#include "ciorch/coordinator/launch.hpp"

#include "../commands.hpp"

namespace ciorch::cli {

/// Adds the secrets, variables and options of `execution`, which go over what `launch` has.
void apply(const Execution& execution, coordinator::Launch& launch);
/// Refuses options that cannot be met, and removes an old report, which could be taken for this run's.
void check(const Execution& execution);

/// Throws Error where this machine cannot resume a job.
protocol::ResumeRequest local_resume_request(const ResumeOptions& options, const settings::Values& values);
/// Adds to the body of a request for a run.
void ask_to_resume(const ResumeOptions& options, Json& body);

}  // namespace ciorch::cli
