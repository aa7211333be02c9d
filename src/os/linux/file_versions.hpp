#pragma once

// What storing and restoring a TreeVersion share. All of it throws Error.

#include "ciorch/os/linux/tree_versions.hpp"

namespace ciorch::os {

/// The name of the version that describes the folders as they were last seen.
constexpr const char* last_seen = "last-seen";

/// Empty when there is no such file.
std::optional<FileVersion::Status> status_at(const std::string& path);
using VersionVisitor = std::function<void(const std::string& path, const FileVersion::Status&)>;
/// Visits each root that exists and all below it in the order of their paths, and follows no symbolic link.
void visit_statuses(const std::vector<Path>& roots, const VersionVisitor& visit);
bool is_unchanged(const FileVersion::Status& then, const FileVersion::Status& now);

std::string read_attributes(const std::string& path);
/// Sets the owner, attributes, mode and time.
void apply_status(const std::string& path, const FileVersion& version);

inline Path pack_file(const Path& folder, std::uint64_t pack) {
    return folder / fmt::format("{}.pack", pack);
}
void copy_range(int from, std::uint64_t offset, std::uint64_t size, int to, const std::string& what);
/// Waits until a file that changes in this file system gets a later time than any has now.
void await_clock_tick(const Path& folder);

}  // namespace ciorch::os
