#pragma once

#include <optional>
#include <vector>

namespace ciorch::os {

struct Core {
    /// The numbers of its hardware threads.
    std::vector<unsigned> cpus;
    /// Its memory node, if that is known.
    std::optional<unsigned> node;
};

/// Those that this process may run on, node by node. Without hwloc's library, each CPU is a core of no known node.
std::vector<Core> usable_cores();

/// Keeps this process and its later children on `cpus`, and their memory on `node`. Throws Error.
void pin(const std::vector<unsigned>& cpus, std::optional<unsigned> node);

}  // namespace ciorch::os
