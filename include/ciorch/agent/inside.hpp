#pragma once

#include "ciorch/agent/launcher.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::agent {

/// `ciorch inside ...`, which ciorch starts for its own use: on the machine, in containers and in bases. Returns the
/// exit code, and throws Error.
int run_inside(const Strings& arguments, const StorageResolver& resolve);

}  // namespace ciorch::agent
