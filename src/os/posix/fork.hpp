#pragma once

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// What the child of fork_process() does.
[[noreturn]] void run_as_child(const std::vector<int>& kept, const std::function<void()>& body);

}  // namespace ciorch::os
