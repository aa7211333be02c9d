#pragma once

#include "ciorch/base/text.hpp"

namespace ciorch::agent {

/// `ciorch inside ...`, which ciorch itself starts in containers. Returns the exit code, and throws Error.
int run_inside(const Strings& arguments);

}  // namespace ciorch::agent
