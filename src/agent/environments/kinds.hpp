#pragma once

// The kinds of JobEnvironment, and what they share.

#include "ciorch/environment/pod.hpp"

#include "job_environment.hpp"

namespace ciorch::agent {

/// The `pod` is the one that the agent runs in.
std::unique_ptr<JobEnvironment> make_host_environment(const JobContext& job, std::optional<environment::Pod> pod = {});
/// A base if the job asks for one and it can be had, and otherwise a view of the machine.
std::unique_ptr<JobEnvironment> make_sandbox_environment(const JobContext& job);
std::unique_ptr<JobEnvironment> make_container_environment(const JobContext& job);

int enter_sandbox(const ShellContext& shell);
int enter_container(const ShellContext& shell);

/// Makes what both a sandbox and a container have of ciorch's state, besides the job's folder.
std::vector<os::Mount> prepare_state_mounts(const JobContext& job, os::Mount::Kind conda_access);
/// Starts the job's services, and with `mounts` creates its own container.
void set_up_containers(const JobContext& job, const std::vector<os::Mount>& mounts = {});
/// The machine's ports at which the job's services are published.
Strings service_ports(const protocol::JobLayout& layout);
/// Sets CUDA_VISIBLE_DEVICES, for a job that sees the devices under the machine's numbers.
void name_own_gpus(const JobContext& job);
/// These two are for a job with a `container`.
std::string container_platform(const JobContext& job);
void add_container_variables(const JobContext& job);

/// Fails the job even if its steps have passed, since a step may not notice that a child of it was killed.
void fail_for_limit(const JobContext& job, protocol::JobResult& result, const std::string& cause);
/// Calls fail_for_limit() if a process was killed for its memory in the job's containers, or `was_killed` elsewhere.
void check_memory(const JobContext& job, protocol::JobResult& result, bool was_killed = false);

/// Runs the job directly on the machine, within its allocation as far as this system can enforce that.
protocol::JobResult run_on_machine(const JobContext& job);
/// For Linux. Starts the command on the job's CPUs and in its memory limit. Where it has a limit, `has_killed` is set
/// to tell whether a process has been killed for it.
os::Pid spawn_within_allocation(const JobContext& job, const os::Command& command, os::Outputs outputs,
                                std::function<bool()>& has_killed);
/// For Linux. Runs the job's worker in a child of this process, in the job's memory limit, and in a sandbox unless
/// `plan` is null. The `sandbox` is left for the caller to destroy, which takes a while, after the job's result has
/// gone out.
protocol::JobResult run_in_child(const JobContext& job, const os::SandboxPlan* plan,
                                 std::optional<os::Sandbox>& sandbox);

}  // namespace ciorch::agent
