#pragma once

// A backup is a tar.zst of a state: its two databases, the runs' folders, the sources and the mirrors. It leaves out
// what is only a cache. That of a PostgreSQL database and a bucket has the same form. All of it throws Error.

#include "ciorch/store/storage.hpp"

namespace ciorch::server {

/// Only a key in the state folder is ever included.
enum class KeyInBackup : std::uint8_t { included, left_out };

/// Safe beside a daemon and local runs. Runs that are in progress are in it as far as they have come.
void write_backup(const store::Storage& storage, KeyInBackup key, int file);

struct Restored {
    /// Whether the backup has needed a secret key, and held none.
    bool lacks_key = false;
    /// One of version 1 has no checksum, so only its databases and artifacts could be checked.
    bool is_verified = false;
};

/// Into a state that holds nothing yet, at any path. Runs that were in progress end as cancelled. A damaged backup is
/// refused, and nothing remains when it fails.
Restored restore_backup(const store::Home& home, int file);

}  // namespace ciorch::server
