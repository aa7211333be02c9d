#pragma once

#include "ciorch/environment/failed_cells.hpp"
#include "ciorch/os/foreground.hpp"

#include "../errands.hpp"
#include "../failure.hpp"
#include "../keeper_log.hpp"
#include "../shell_start.hpp"

namespace ciorch::agent {

/// A job as its keeper has it, which an environment works with.
struct JobContext {
    const environment::HostSettings& settings;
    const protocol::Assignment& assignment;
    /// The one in `means`. At first it is that of a job that runs directly on the machine.
    protocol::Site& site;
    const runner::Means& means;
    const environment::Share& share;
    const environment::ContainerNeeds& needs;
    environment::Claims& claims;
    Errands& errands;
    KeeperLog& log;
    protocol::Channel& agent;
    /// As for Errands::serve_apart().
    int shelf;
};

/// What a job runs in: the machine itself, a view of it, a base, a container or a pod. All of it throws Error.
///
/// The calls come in this order, each at most once:
/// 1. obtain(), before the job has its share of the machine.
/// 2. prepare(), once it has.
/// 3. run(), unless the job has been cancelled.
/// 4. save(), if the job has failed and is to be kept for a shell.
/// The keeper then removes the job's containers and folders.
class JobEnvironment {
public:
    virtual ~JobEnvironment() = default;

    /// Gets what jobs share, which may take minutes, and tells the record what the job will run in.
    virtual protocol::Platform obtain() = 0;
    /// Starts the job's services, makes its folders, and makes the site that of the job's worker.
    virtual void prepare() = 0;
    /// Runs the steps. When it returns, their processes on the machine are gone. A job that has passed one of its
    /// limits has failed.
    virtual protocol::JobResult run() = 0;
    /// Adds what it takes to make the environment again. It saves no image that is larger than `room`.
    virtual void save(Failure& failure, const environment::FailedCell& cell, std::uint64_t room) = 0;
};

/// The one that the job and the machine's settings call for. The context must outlive it.
std::unique_ptr<JobEnvironment> make_environment(const JobContext& job);

/// A shell in a kept cell, whose files are where the job had them.
struct ShellContext {
    const environment::HostSettings& settings;
    const Failure& failure;
    const environment::Share& share;
    const ShellStart& start;
    const os::Foreground& foreground;
};

/// Makes the environment that JobEnvironment::save() has described, runs the shell in it, and returns its exit code.
int enter_saved_environment(const ShellContext& shell);

}  // namespace ciorch::agent
