#pragma once

// Work on whole folders and files. All of it throws.

#include "ciorch/os/files.hpp"

namespace ciorch::os {

struct CopyOptions {
    /// Hard links where they are possible, for a copy that nobody will write to.
    bool links = false;
    /// For a container, whose user may be anybody.
    bool open_to_all = false;
    /// An entry at the top to leave out.
    std::string except;
    /// Where the copy will be seen, to put for the old folder's path in files and symbolic links. The two must be of
    /// one length. Files with several names are taken not to hold it.
    Path relocated_to;
};

/// Keeps modes, times and symbolic links. `to` may exist.
void copy_tree(const Path& from, const Path& to, const CopyOptions& options = {});

/// Lets every user read, write and enter it.
void open_to_all(const Path& folder);

/// The raw digest of what `fd` holds from its position on.
std::string sha256_of(int fd);
/// The Checksum of the whole file, whose position is at its start afterwards.
std::string checksum_of(int fd);

}  // namespace ciorch::os
