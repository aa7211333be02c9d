#pragma once

#include "file_view.hpp"

namespace ciorch::os {

/// Mounts ViewFolders::files at ViewFolders::root, and makes it look like the view at ViewFolders::stage: the folders
/// that the plan joins, and those above them, are real ones there, and all else in them is mounted from the stage.
/// Throws Error.
void join_root(const SandboxPlan& plan);

}  // namespace ciorch::os
