#pragma once

#include "ciorch/environment/containers.hpp"
#include "ciorch/environment/sandbox.hpp"
#include "ciorch/runner/failed_step.hpp"

#include "resume/job_history.hpp"

namespace ciorch::agent {

constexpr int failure_format = 3;

/// The description of an environment::FailedCell: what it takes to set the job's surroundings up again.
struct SavedFailure {
    /// Why the files are not kept; empty when they are.
    std::string refusal;
    protocol::Isolation isolation = protocol::Isolation::host;
    protocol::EnvironmentOptions options;
    Path folder;
    Path workspace;
    /// The member's name is part of the stored format.
    runner::FailedStep scene;
    environment::JobSandbox sandbox;
    /// Of the job's own folders, in its container.
    std::vector<os::Mount> mounts;
    std::optional<std::vector<Gpu>> gpus;
    environment::SavedContainer container;
    /// The space of the container's saved changes.
    std::uint64_t image_size = 0;
    /// For the user: how the shell differs from the job.
    Strings remarks;
    bool has_masked_files = false;
    /// Of this description and the files' layout. A cell of another is not opened.
    int format = 1;
    /// For going on from the failed step; with no progress when no step has failed.
    KeptState at_failure;
    /// Of a job that may be resumed, which is kept however it has ended.
    std::optional<JobHistory> history;
};
BOOST_DESCRIBE_STRUCT(SavedFailure, (),
                      (refusal, isolation, options, folder, workspace, scene, mounts, gpus, container, image_size,
                       remarks, has_masked_files, sandbox, format, at_failure, history))

}  // namespace ciorch::agent
