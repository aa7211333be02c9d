#pragma once

#include "shape.hpp"

namespace ciorch::workflow {

const Shape& workflow_shape();
Shape triggers_shape();
/// The keys that a step may have in a workflow and in a composite action alike.
Shape common_step_shape(const Strings& available);

}  // namespace ciorch::workflow
