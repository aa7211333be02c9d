#pragma once

#include "step_context.hpp"

namespace ciorch::runner {

/// A workflow's own CUDA_VISIBLE_DEVICES is written for a machine that the job has to itself. So its indices are made
/// to count among the job's GPUs, and what names none of them is dropped with a warning.
void keep_to_own_gpus(const StepContext& context, StringMap& variables);

/// Warns of a script that sets the variable to an index itself, where that may be another job's GPU.
void warn_of_gpu_indices(const StepContext& context, std::string_view script);

}  // namespace ciorch::runner
