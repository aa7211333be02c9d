#pragma once

#include "shape.hpp"

namespace ciorch::workflow {

const Shape& workflow_shape();
Shape triggers_shape();
/// The keys that a step may have in a workflow and in a composite action alike.
std::vector<Field> common_step_fields(const Strings& available);

}  // namespace ciorch::workflow
