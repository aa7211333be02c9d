#pragma once

#include <optional>

#include "ciorch/base/error.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/workflow/model.hpp"

namespace ciorch::workflow {

/// The first time after `after` at which the schedule is due; empty for one that never is, such as February 30. Fails
/// for a time zone that this machine does not know. A time that daylight saving skips is due when the clocks have
/// jumped, and one that it repeats is due the first time.
Result<std::optional<Timestamp>> next_due(const Schedule& schedule, Timestamp after);

/// These two fail as next_due() would.
Result<void> check_cron(std::string_view line);
Result<void> check_time_zone(const std::string& name);
/// Whether this machine has tzdata. Without it, only UTC is known.
bool has_time_zones();

}  // namespace ciorch::workflow
