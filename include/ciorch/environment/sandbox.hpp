#pragma once

// What sandboxes show and hide. docs/environments.md says the same in words.

#include "ciorch/base/resources.hpp"
#include "ciorch/environment/bases.hpp"
#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::environment {

/// What it takes to make a job's sandbox, and to make it again for a shell.
struct JobSandbox {
    bool has_all_ids() const { return base && base->has_all_ids; }

    /// Unset for a view of this machine.
    std::optional<Base> base;
    /// Where the job sees its files; empty when that is the machine's own path of its folder, among `mounts`.
    Path work_folder;
    /// Of ciorch's own folders.
    std::vector<os::Mount> mounts;
    /// ToolCache::layer(), for a base.
    Path tool_layer;
    /// Of the ports that jobs' services have on the machine, those that it may reach. They end with the job.
    Strings service_ports;
};
BOOST_DESCRIBE_STRUCT(JobSandbox, (), (base, work_folder, mounts, tool_layer))

os::SandboxPlan plan_job_sandbox(const HostSettings& settings, const JobSandbox& sandbox, const Path& job_folder,
                                 const std::optional<std::vector<Gpu>>& gpus);

/// For JobSandbox::work_folder: GitHub's path for a repository of that name, unless that would cover something.
Path choose_work_folder(const HostSettings& settings, const JobSandbox& sandbox, const std::string& name);

/// For conda, which reads the user's configuration and runs the scripts of packages.
os::SandboxPlan plan_build_sandbox(const HostSettings& settings, Path folder);
/// The same for packages that a job has made. Their scripts see what the job sees, and what is `needed`.
os::SandboxPlan plan_confined_build_sandbox(const HostSettings& settings, Path folder, const std::vector<Path>& needed);

/// Makes a sandbox and ends it. Sets what the settings say of sandboxes when that works, and otherwise fails with the
/// cause.
Result<void> try_sandbox(HostSettings& settings);

}  // namespace ciorch::environment
