#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// For setup-node's `cache`, or else the package manager that package.json names. Throws Error.
void restore_node_downloads(const Invocation& call);

}  // namespace ciorch::builtin
