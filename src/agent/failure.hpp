#pragma once

#include "ciorch/environment/containers.hpp"
#include "ciorch/runner/scene.hpp"

namespace ciorch::agent {

/// The description of an environment::FailedCell: what it takes to set the job's surroundings up again.
struct Failure {
    /// Why the files are not kept; empty when they are.
    std::string refusal;
    protocol::Isolation isolation = protocol::Isolation::host;
    protocol::EnvironmentOptions options;
    Path folder;
    Path workspace;
    runner::Scene scene;
    /// Of the job's own folders, in its sandbox or container.
    std::vector<os::Mount> mounts;
    std::optional<std::vector<Gpu>> gpus;
    environment::SavedContainer container;
    /// The space of the container's saved changes.
    std::uint64_t image_size = 0;
    /// For the user: how the shell differs from the job.
    Strings remarks;
};
BOOST_DESCRIBE_STRUCT(Failure, (),
                      (refusal, isolation, options, folder, workspace, scene, mounts, gpus, container, image_size,
                       remarks))

}  // namespace ciorch::agent
