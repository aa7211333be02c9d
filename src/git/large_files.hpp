#pragma once

// The content of Git LFS, which lies beside a repository's objects under its SHA-256.

#include <string>

#include "ciorch/git/snapshot.hpp"

namespace ciorch::git {

Path large_file_path(const Path& repository, const std::string& id);
/// The ids of at most `most` that `repository` has, newest first.
Strings list_large_files(const Path& repository, std::size_t most);
/// From id to file, for those of the snapshot's commit that are on this machine. Throws Error.
StringMap find_large_files(const Snapshot& snapshot);

}  // namespace ciorch::git
