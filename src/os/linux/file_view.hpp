#pragma once

#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::os {

/// Of a file that a view copies, since no overlay can cover it.
constexpr std::uint64_t largest_copied_file = std::uint64_t{1} << 20U;

/// Where the view and its changes are, in a SandboxPlan's folder.
struct ViewFolders {
    explicit ViewFolders(const Path& folder)
        : root(folder / "root"), stage(folder / "stage"), files(folder / "files"), layers(folder / "layers") {}

    Path inside(const Path& path) const { return root / path.relative_path(); }

    Path root;
    /// These two are for a plan with a work folder: where the view is put together, and what becomes the root.
    Path stage;
    Path files;
    Path layers;
};

/// By their spelling, which must be plain. Many times faster than is_within().
bool lies_in(const Path& path, const Path& folder);

/// Mounts the tree that the plan describes at ViewFolders::root. For a process in new mount and process namespaces,
/// whose user the machine knows as root if it `is_root`. Throws Error.
void build_view(const SandboxPlan& plan, bool is_root);

}  // namespace ciorch::os
