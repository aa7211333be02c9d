#pragma once

#include "ciorch/os/files.hpp"

namespace ciorch::os {

struct TreeEntry {
    const std::string& path;
    bool is_file = false;
    /// Whether it is another user's, and this process has no power over it.
    bool is_foreign = false;
    std::uint64_t size = 0;
    /// On the disk.
    std::uint64_t space = 0;
    Timestamp changed_at = 0;
};

/// Visits `root` and all below it, until `visit` returns false. It follows no symbolic link, and makes this user's
/// closed folders readable. Throws Error, but not for a `root` that does not exist.
void walk_tree(const Path& root, const std::function<bool(const TreeEntry&)>& visit);

/// What `root` and all below it take on the disk, as far as this process can see. It changes nothing, so the tree may
/// be in use.
std::uint64_t space_of_tree(const Path& root);

/// For root: gives all in `folder` to the owner of that, and lets every user read and write it.
void share_with_owner(const Path& folder);

}  // namespace ciorch::os
