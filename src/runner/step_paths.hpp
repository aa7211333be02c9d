#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ciorch/os/files.hpp"

namespace ciorch::runner {

/// Finds the files that steps name in their output, which a container action does by the paths in its container.
class StepPaths {
public:
    explicit StepPaths(Path workspace) : workspace_(std::move(workspace)) {}

    const Path& workspace() const { return workspace_; }
    /// Pairs of a folder of the job and its path in a container.
    void set_mounts(std::vector<std::pair<Path, Path>> mounts) { mounts_ = std::move(mounts); }

    /// The absolute path for the runner. A relative one starts at the workspace.
    Path resolve(const Path& path) const;
    /// As an annotation names it: from the workspace, if it is an absolute path in there.
    std::string shorten(const std::string& path) const;

private:
    Path workspace_;
    std::vector<std::pair<Path, Path>> mounts_;
};

}  // namespace ciorch::runner
