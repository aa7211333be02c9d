#pragma once

#include <optional>

#include "ciorch/base/error.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/workflow/model.hpp"

namespace ciorch::workflow {

/// The first time after `after` at which the schedule is due; empty for one that never is, such as February 30. Fails
/// for a time zone that this machine does not know.
Result<std::optional<Timestamp>> next_due(const Schedule& schedule, Timestamp after);

}  // namespace ciorch::workflow
