#pragma once

#include <cstddef>

#include "ciorch/agent/launcher.hpp"
#include "ciorch/protocol/job_channel.hpp"

namespace ciorch::agent {

/// What the launcher's process gives a supervisor.
struct SupervisorContext {
    const LauncherSettings& settings;
    const protocol::JobStorageFactory& storage;
    /// As in environment::SpareFolder.
    std::size_t slot;
    /// Descriptors that are sent here stay open until the job's processes are gone, even if the supervisor is killed.
    const os::LocalChannel& lock_holder;
};

/// Takes one assignment from `channel`, allocates the job's resources, makes its environment, runs it, and sends the
/// result once its processes and containers are gone. It needs a process of its own, with one thread.
///
/// After a short job that has run directly on the machine and left this process as it was, it sends Waiting and takes
/// another assignment.
void supervise_jobs(const SupervisorContext& context, protocol::JobChannel& channel);

}  // namespace ciorch::agent
