#pragma once

#include <string>
#include <vector>

#include "ciorch/os/files.hpp"

namespace ciorch::os {

// What the POSIX sources need of the system, where POSIX has no way. Each system's folder implements these.

/// Closes all descriptors but the standard ones and `kept`.
void close_all_but(std::vector<int> kept);
/// A file that exists only in memory.
Fd make_memory_file();
/// Opens a file that has no name yet in the file system of `folder`. No descriptor where that is not supported.
Fd open_unnamed_file(const Path& folder);
/// A path that opens the same file as `fd`.
std::string descriptor_path(int fd);

}  // namespace ciorch::os
