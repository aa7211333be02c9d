#pragma once

#include <filesystem>
#include <string>

namespace ciorch::os {

/// Whether the file system of `path` has too little room left for a job. False where that cannot be told.
bool is_disk_full(const std::filesystem::path& path);
/// Why no job could work in `folder`, as a phrase to follow an agent's name, such as "has a full disk". Empty when one
/// could, or when that cannot be told. It takes one system call.
std::string disk_problem(const std::filesystem::path& folder);

}  // namespace ciorch::os
