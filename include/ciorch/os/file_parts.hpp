#pragma once

// Parts of files. All of it throws Error.

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// Makes the file if there is none.
Fd open_to_append(const Path& path);
/// Shorter than `size` where the file ends. It leaves the descriptor's position alone.
std::string read_at(int fd, std::uint64_t offset, std::size_t size);

}  // namespace ciorch::os
