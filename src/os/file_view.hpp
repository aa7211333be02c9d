#pragma once

#include "ciorch/os/sandbox.hpp"

namespace ciorch::os {

/// Where the view and its changes are, in a SandboxPlan's folder.
struct ViewFolders {
    explicit ViewFolders(const Path& folder) : root(folder / "root"), layers(folder / "layers") {}

    Path inside(const Path& path) const { return root / path.relative_path(); }

    Path root;
    Path layers;
};

/// Mounts the tree that the plan describes at ViewFolders::root. For a process in new mount and process namespaces.
/// Throws Error.
void build_view(const SandboxPlan& plan);

/// An overlay of `source` at `target`, with its changes in `layers`. Throws Error.
void mount_copy_at(const Path& source, const Path& target, const Path& layers);

}  // namespace ciorch::os
