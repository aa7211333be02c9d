#pragma once

#include <string>

#include "ciorch/os/files.hpp"

namespace ciorch::git {

/// A folder that holds snapshots and mirrors has moved.
struct Relocation {
    Path from;
    Path to;

    /// A path outside the folder stays as it is.
    std::string of(const std::string& path) const;
    /// Rewrites the paths that the snapshots under `parent` hold. Throws Error.
    void apply_to_snapshots(const Path& parent) const;
};

}  // namespace ciorch::git
