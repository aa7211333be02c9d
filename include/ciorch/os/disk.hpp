#pragma once

#include <filesystem>

namespace ciorch::os {

/// Whether the file system of `path` has too little room left for a job. False where that cannot be told.
bool is_disk_full(const std::filesystem::path& path);

}  // namespace ciorch::os
