#pragma once

// The ways to run a job's worker apart from its keeper. When they return, the processes on the host are gone. They
// throw Error.

#include "ciorch/os/memory_group.hpp"
#include "ciorch/runner/runner.hpp"

#include "errands.hpp"

namespace ciorch::agent {

struct Placement {
    const environment::HostSettings& settings;
    const runner::Means& means;
    const environment::Share& share;
    Errands& errands;
    protocol::Channel& agent;
    /// As for Errands::serve_apart().
    int shelf;
};

/// Makes the folders that the job's sandbox is to have.
std::vector<os::Mount> prepare_sandbox_mounts(const Placement& placement);
/// In a sandbox with `mounts` if the site says so, and in `memory` unless that is null.
protocol::JobResult run_in_child(const Placement& placement, const std::vector<os::Mount>& mounts,
                                 const os::MemoryGroup* memory);

/// Makes the folders that the job's container is to have.
std::vector<os::Mount> prepare_container_mounts(const Placement& placement);
/// In the container that JobContainers::set_up() has made.
protocol::JobResult run_in_container(const Placement& placement);

}  // namespace ciorch::agent
