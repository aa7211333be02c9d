#pragma once

// The functions of std::filesystem that give a path, or concern symbolic links. Call these in their place: on Windows
// the standard ones give UTF-16, and MinGW's know no links.

#include "ciorch/base/path.hpp"

namespace ciorch::os {

#ifdef _WIN32
Path absolute(const Path& path);
Path canonical(const Path& path);
Path canonical(const Path& path, std::error_code& problem);
Path weakly_canonical(const Path& path);
Path weakly_canonical(const Path& path, std::error_code& problem);
Path current_path();
void current_path(const Path& path);
Path temp_directory_path();

/// A junction counts as one.
bool is_symlink(const Path& path);
bool is_symlink(const Path& path, std::error_code& problem);
std::filesystem::file_status symlink_status(const Path& path);
std::filesystem::file_status symlink_status(const Path& path, std::error_code& problem);
Path read_symlink(const Path& path);
Path read_symlink(const Path& path, std::error_code& problem);
void create_symlink(const Path& target, const Path& link);
void create_directory_symlink(const Path& target, const Path& link);
#else
// NOLINTBEGIN(misc-unused-using-decls)
using std::filesystem::absolute;
using std::filesystem::canonical;
using std::filesystem::create_directory_symlink;
using std::filesystem::create_symlink;
using std::filesystem::current_path;
using std::filesystem::is_symlink;
using std::filesystem::read_symlink;
using std::filesystem::symlink_status;
using std::filesystem::temp_directory_path;
using std::filesystem::weakly_canonical;
// NOLINTEND(misc-unused-using-decls)
#endif

}  // namespace ciorch::os
