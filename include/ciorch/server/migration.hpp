#pragma once

// Moves a server's data between a state folder, a database and a bucket. All of it throws Error.

#include "ciorch/store/registry.hpp"

namespace ciorch::server {

struct Migrated {
    std::size_t runs = 0;
    /// Of logs, artifacts, reports, caches and sources, with those that an earlier try has copied.
    std::size_t blobs = 0;
    std::uint64_t bytes = 0;
    Strings warnings;
};

/// Nothing else may write to either. `to` must be new, or hold the start of the same migration, which then goes on. It
/// reads back all that it copies, and changes nothing that `from` holds. `report` is told the progress now and then.
Migrated migrate(const store::Storage& from, const store::Storage& to,
                 const std::function<void(const Migrated&)>& report);

/// Refuses a storage whose migration has not ended, and a new one that would hide what the state folder holds.
void check_migration(const store::Storage& storage, store::Registry& registry);

}  // namespace ciorch::server
