#pragma once

#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

/// Undoes what the SupervisorFolder of a job has recorded, and removes it. The job's processes must have ended. Returns
/// whether all of it went; until then the job's folder is to stay, so that no other job gets its name.
bool remove_supervisor_folder(const Path& job_folder, const Folders& folders) noexcept;

/// Removes what jobs have left whose supervisors died: containers, half-made environments and folders.
void remove_stale_work(const Folders& folders);

/// A folder under `work` that the jobs who name it share. It stays while the descriptor is open, and then until
/// remove_stale_work().
std::pair<Path, os::Fd> hold_shared_folder(const Folders& folders, const std::string& name);

/// Of those whose names start so and that nobody holds, all but the newest `spared`.
void remove_idle_shared_folders(const Folders& folders, const std::string& prefix, std::size_t spared);

struct ReclaimedEnvironments {
    std::size_t environments = 0;
    std::size_t packages = 0;
    std::size_t images = 0;
};

/// Removes the conda environments, packages and built images that are not in use, and were not for `days`.
ReclaimedEnvironments remove_idle_environments(const Folders& folders, double days);

}  // namespace ciorch::environment
