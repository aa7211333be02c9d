#pragma once

#include <ctime>

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// What one system call tells of a file. std::filesystem needs a call for each member, and has no identity.
struct FileStatus {
    /// It is `unknown` for all but regular files, folders and symbolic links.
    std::filesystem::file_type type = std::filesystem::file_type::none;
    unsigned permissions = 0;
    std::uint64_t size = 0;
    std::uint64_t names = 0;
    /// The same for all names of one file.
    std::pair<std::uint64_t, std::uint64_t> identity;
    timespec modified{};
};

/// These fail with a code for throw_system_error().
std::expected<FileStatus, int> file_status(const Path& path, bool follows_links);
std::expected<FileStatus, int> file_status(int fd);
/// Throws Error for a folder whose entries list_folder() would leave out, or that could not be reached.
void check_listable(const std::string& folder);
/// A path by which this user's other processes can open the file, even one with no name, while `fd` is open.
Path path_for_other_processes(int fd);

}  // namespace ciorch::os
