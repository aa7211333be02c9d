#pragma once

#include "place.hpp"

namespace ciorch::runner {

/// Writes Job::scene without its secrets, or else the variables of the job's own `place`. Throws nothing, since the
/// job's result matters more.
void leave_scene(const Place& place);

}  // namespace ciorch::runner
