#pragma once

#include "ciorch/environment/failed_cells.hpp"
#include "ciorch/os/foreground.hpp"

#include "../saved_failure.hpp"
#include "../shell_start.hpp"
#include "../supervisor_log.hpp"
#include "../supervisor_services.hpp"

namespace ciorch::agent {

class JobResume;

/// The supervisor's state of one job, for its JobEnvironment.
struct JobContext {
    const environment::HostSettings& settings;
    const protocol::Assignment& assignment;
    /// The one in `runner_context`. At first it is that of a job that runs directly on the machine.
    protocol::JobLayout& layout;
    const runner::RunnerContext& runner_context;
    const environment::Allocation& allocation;
    const environment::ContainerNeeds& needs;
    environment::Claims& claims;
    SupervisorServices& host_services;
    SupervisorLog& log;
    protocol::JobChannel& agent;
    /// As for supervise_jobs().
    const os::LocalChannel& lock_holder;
    /// Set once a worker in another process may run steps. No failure is the agent's fault from then on.
    bool& worker_has_started;
    /// The key of its environment::FailedCell.
    std::string kept_as;
    /// Null for a job with no ResumeRequest.
    JobResume* resume = nullptr;
};

/// What a job runs in: the machine itself, a view of it, a base, a container or a pod. All of it throws Error.
///
/// The calls come in this order, each at most once:
/// 1. obtain(), before the job has its allocation.
/// 2. prepare(), once it has.
/// 3. run(), unless the job has been cancelled.
/// 4. save(), if the job has failed and is to be kept for a shell.
/// The supervisor then removes the job's containers and folders.
class JobEnvironment {
public:
    explicit JobEnvironment(const JobContext& job) : job_(job) {}
    virtual ~JobEnvironment() = default;

    /// Gets what jobs share, which may take minutes, and tells the record what the job will run in.
    virtual protocol::Platform obtain() { return {}; }
    /// Starts the job's services, makes its folders, and makes the layout that of the job's worker.
    virtual void prepare() = 0;
    /// Runs the steps. When it returns, their processes on the machine are gone. A job that has passed one of its
    /// limits has failed.
    virtual protocol::JobResult run() = 0;
    /// Adds what it takes to make the environment again. It saves no image that is larger than `room`.
    virtual void save(SavedFailure& failure, const environment::FailedCell& cell, std::uint64_t room) = 0;
    /// Of a container: whether it has the machine's network.
    virtual bool shares_network() const { return false; }
    /// Whether the supervisor's own process is fit for another job afterwards.
    virtual bool leaves_supervisor_unchanged() const { return false; }

protected:
    const JobContext& job_;
};

/// The machine's container engine, if that is Apptainer.
std::optional<environment::ContainerEngine> apptainer_for(const JobContext& job);

/// The one that the job and the machine's settings call for. The context must outlive it.
std::unique_ptr<JobEnvironment> make_environment(const JobContext& job);

/// Gives a new sandbox the views that a kept cell has had: of conda environments, and of a shared checkout.
void mount_again(const os::Sandbox& sandbox, const protocol::JobLayout& layout,
                 const std::vector<environment::JobConda::View>& views);

/// A shell in a kept cell, whose files are where the job had them.
struct ShellContext {
    const environment::HostSettings& settings;
    const SavedFailure& failure;
    const environment::Allocation& allocation;
    const ShellStart& start;
    const os::Foreground& foreground;
};

/// Makes the environment that JobEnvironment::save() has described, runs the shell in it, and returns its exit code.
int enter_saved_environment(const ShellContext& shell);

}  // namespace ciorch::agent
