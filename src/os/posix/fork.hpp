#pragma once

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// A negative `input` reads as empty. `grouping` is 0, POSIX_SPAWN_SETPGROUP or POSIX_SPAWN_SETSID.
Pid start_process(const Command& command, int input, Outputs outputs, int grouping);
/// What the child of fork_process() does.
[[noreturn]] void run_as_child(const std::vector<int>& kept, const std::function<void()>& body);

}  // namespace ciorch::os
