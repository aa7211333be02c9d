#pragma once

// A job's `container` under Apptainer, which has no daemon, and no networks for ordinary users. The image and what the
// job changes in it are files of the job's SupervisorFolder. All of it throws Error.

#include "ciorch/environment/containers.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::environment {

/// Refuses what Apptainer cannot do, and what the machine's owner has not granted.
void check_for_apptainer(const ContainerNeeds& needs, const HostSettings& settings,
                         const protocol::Assignment& assignment);

/// Says on standard output what takes time.
void obtain_apptainer_image(const ContainerEngine& engine, const expr::Value& container, const Path& job_folder);

/// The variables that the container's `options` set.
StringMap option_variables(const expr::Value& container);

/// Runs `ciorch inside ARGUMENTS` in the image, as root of a user namespace. It sees no file of the machine but
/// `mounts` and the container's volumes.
os::Command apptainer_command(const SavedContainer& container, const Path& job_folder, std::vector<os::Mount> mounts,
                              bool has_gpus, const Strings& arguments);

}  // namespace ciorch::environment
