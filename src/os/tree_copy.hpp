#pragma once

#include "ciorch/os/trees.hpp"

namespace ciorch::os {

/// Each system's part of copy_tree(), which has checked the arguments.
void copy_entries(const Path& from, const Path& to, const CopyOptions& options);

}  // namespace ciorch::os
