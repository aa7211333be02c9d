// Virtual time. In this program, os::EventLoop, os::monotonic_now() and timestamp_now() follow it.
#pragma once

#include <functional>
#include <string_view>

#include "ciorch/base/units.hpp"

namespace ciorch::simulation::timeline {

void reset(bool is_traced);
Duration now();
/// What is due at the same time happens in the order of these calls.
void after(Duration delay, std::function<void()> event);
/// Jumps to the next event. False when there is none.
bool step();
/// Prints it with the time, in a traced simulation.
void trace(std::string_view text);

}  // namespace ciorch::simulation::timeline
