#pragma once

#include <span>
#include <string_view>

namespace ciorch::store {

/// What is needed to copy a table between databases.
struct Table {
    std::string_view name;
    /// With a comma between them. The first `key_size` tell its rows apart.
    std::string_view columns;
    std::size_t key_size = 1;
    /// Whether the database numbers its rows, in the first column.
    bool has_counter = false;
};

struct Schema {
    std::string_view name;
    /// Entry N takes it from version N to N + 1.
    std::span<const char* const> sqlite_migrations;
    /// The first entry makes the oldest version that PostgreSQL has had, and each other one matches one of the last of
    /// SQLite's. So a change adds an entry to both.
    std::span<const char* const> postgres_migrations;
    /// Each after those that it refers to.
    std::span<const Table> tables;
    /// For each new connection to SQLite.
    const char* pragmas = "";

    std::size_t version() const { return sqlite_migrations.size(); }
};

/// Its version also covers the blobs of runs.
extern const Schema run_schema;
extern const Schema registry_schema;
/// What only external storage has: its id, and which blob is where.
extern const Schema catalogue_schema;

}  // namespace ciorch::store
