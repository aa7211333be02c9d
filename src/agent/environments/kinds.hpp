#pragma once

// The kinds of JobEnvironment, and what they share.

#include "ciorch/environment/pod.hpp"

#include "job_environment.hpp"

namespace ciorch::agent {

std::unique_ptr<JobEnvironment> make_host_environment(const JobContext& job);
std::unique_ptr<JobEnvironment> make_pod_environment(const JobContext& job, environment::Pod pod);
std::unique_ptr<JobEnvironment> make_view_environment(const JobContext& job);
/// It falls back to a view where no base can be had.
std::unique_ptr<JobEnvironment> make_base_environment(const JobContext& job);
std::unique_ptr<JobEnvironment> make_container_environment(const JobContext& job);

int enter_sandbox(const ShellContext& shell);
int enter_container(const ShellContext& shell);

/// Makes what both a sandbox and a container have of ciorch's state, besides the job's folder.
std::vector<os::Mount> prepare_state_mounts(const JobContext& job, os::Mount::Kind conda_access);
/// The job's services, and with `mounts` its own container.
void set_up_containers(const JobContext& job, const std::vector<os::Mount>& mounts = {});
/// The machine's, at which the job's services are published.
Strings service_ports(const protocol::Site& site);
/// For a job that sees the machine's numbers of devices.
void name_own_gpus(const JobContext& job);
/// These two are for a job with a `container`.
std::string container_platform(const JobContext& job);
void add_container_variables(const JobContext& job);

/// Even when its steps have passed: one that does not notice a killed child has not done its work.
void fail_for_limit(const JobContext& job, protocol::JobResult& result, const std::string& cause);
/// Does so if a process was killed in the job's containers, or `was_killed` elsewhere.
void check_memory(const JobContext& job, protocol::JobResult& result, bool was_killed = false);

/// Runs the job's worker in a child of this process, in the job's memory limit, and in a sandbox unless `plan` is null.
/// The `sandbox` is left for the caller to destroy, which takes a while, after the job's result has gone out.
protocol::JobResult run_in_child(const JobContext& job, const os::SandboxPlan* plan,
                                 std::optional<os::Sandbox>& sandbox);

}  // namespace ciorch::agent
