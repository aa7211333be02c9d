#pragma once

#include <csignal>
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
/// Writes a file's content through to the disk. Returns 0, or else sets `errno`.
int sync_data(int fd);
/// Waits for one of these blocked signals. Gives its number, and whether a process has sent it, and not a terminal.
std::pair<int, bool> await_signal(const sigset_t& signals);
/// A path that opens the same file as `fd`.
std::string descriptor_path(int fd);

}  // namespace ciorch::os
