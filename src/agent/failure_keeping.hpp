#pragma once

#include "placement.hpp"

namespace ciorch::agent {

/// A job that has failed. Its processes are gone, and its containers are still there.
struct FailedJob {
    const Placement& placement;
    const environment::ContainerNeeds& needs;
    const std::vector<os::Mount>& mounts;
    Timestamp started_at;
};

/// Keeps its files for `ciorch shell`, and evicts older ones until all fit in `space`. Fails with why it is not kept.
Result<void> keep_failure(const FailedJob& job, std::uint64_t space);

}  // namespace ciorch::agent
