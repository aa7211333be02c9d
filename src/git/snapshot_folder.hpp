#pragma once

// What all makers of snapshots share. All of it throws Error.

#include "ciorch/git/snapshot.hpp"

namespace ciorch::git {

inline constexpr std::string_view snapshot_prefix = "snapshot-";

/// The folder of the snapshots of one `source`, and of what they share.
Path shared_folder(const Path& parent, std::string_view source);
Path make_snapshot_folder(const Path& shared);
/// Shows the large files of `repository`, if it has any, where a step's own `git lfs pull` looks.
void link_large_files(const Path& folder, const Path& repository);
/// The last step, after which it can be opened.
void write_manifest(const Snapshot& snapshot);

}  // namespace ciorch::git
