#pragma once

#include <filesystem>
#include <string>

#include "ciorch/base/system.hpp"

#ifdef _WIN32
#include "ciorch/base/windows_path.hpp"
#endif

namespace ciorch {

/// On every system its text has forward slashes, and native() is a std::string.
#ifdef _WIN32
using Path = WindowsPath;
#else
using Path = std::filesystem::path;
#endif

/// As the system's own programs write it, for a path that a step gets. On Windows that is with backslashes.
std::string system_spelling(const Path& path);

}  // namespace ciorch
