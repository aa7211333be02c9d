#pragma once

// The conda environments and tools that the runner itself asks for. All of it throws Error.

#include "step_context.hpp"

namespace ciorch::runner {

/// For the job's `conda` key, if it has one.
void provide_job_conda(const StepContext& context, StopToken& stop_token);

/// Sets $CONDA, unless `variables` or the job's image have a conda. A failure is only a warning, since the step may
/// have no use for it. Returns whether the variables have changed.
bool provide_base_conda(const StepContext& context, const StringMap& variables, StopToken& stop_token);

/// The start of a command that runs Node for an action: one on `search_path`, or else one from conda.
Strings choose_node(const StepContext& context, unsigned version, const std::string& search_path,
                    StopToken& stop_token);

/// Passes what a step has added to a base's tool cache on to the repository's later jobs, if it `has_succeeded`. What
/// later steps change there stays in this job.
void keep_cached_tools(const StepContext& context, bool has_succeeded, StopToken& stop_token);

}  // namespace ciorch::runner
