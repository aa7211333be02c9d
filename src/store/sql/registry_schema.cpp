#include <array>

#include "schema.hpp"

namespace ciorch::store {
namespace {

constexpr std::array sqlite_registry{R"(
    CREATE TABLE entries (kind TEXT, key TEXT, record TEXT NOT NULL, PRIMARY KEY (kind, key));
    CREATE TABLE deliveries (id INTEGER PRIMARY KEY AUTOINCREMENT, repository TEXT NOT NULL,
                             is_pending INTEGER NOT NULL, received_at INTEGER NOT NULL, record TEXT NOT NULL,
                             payload TEXT);
    CREATE INDEX deliveries_by_repository ON deliveries (repository, id);
    CREATE INDEX pending_deliveries ON deliveries (repository, id) WHERE is_pending;
    CREATE TABLE marks (repository TEXT, mark TEXT, delivery INTEGER NOT NULL REFERENCES deliveries ON DELETE CASCADE,
                        PRIMARY KEY (repository, mark)) WITHOUT ROWID;
    CREATE INDEX marks_by_delivery ON marks (delivery);
)",
                                     R"(
    CREATE TABLE audit_log (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, repository TEXT NOT NULL,
                            record TEXT NOT NULL);
    CREATE INDEX audit_log_by_repository ON audit_log (repository, id);
)"};

constexpr std::array postgres_registry{R"(
    CREATE TABLE entries (kind text COLLATE "C", key text COLLATE "C", record text NOT NULL, PRIMARY KEY (kind, key));
    CREATE TABLE deliveries (id bigserial PRIMARY KEY, repository text COLLATE "C" NOT NULL, is_pending boolean NOT NULL,
                             received_at bigint NOT NULL, record text NOT NULL, payload text);
    CREATE INDEX ON deliveries (repository, id);
    CREATE INDEX ON deliveries (repository, id) WHERE is_pending;
    CREATE TABLE marks (repository text COLLATE "C", mark text COLLATE "C",
                        delivery bigint NOT NULL REFERENCES deliveries ON DELETE CASCADE, PRIMARY KEY (repository, mark));
    CREATE INDEX ON marks (delivery);
    CREATE TABLE audit_log (id bigserial PRIMARY KEY, time bigint NOT NULL, repository text COLLATE "C" NOT NULL,
                            record text NOT NULL);
    CREATE INDEX ON audit_log (repository, id);
)"};
static_assert(sqlite_registry.size() - postgres_registry.size() == 1, "PostgreSQL began at version 2");

constexpr auto registry_tables = std::to_array<Table>({
    {"entries", "kind, key, record", 2},
    {"deliveries", "id, repository, is_pending, received_at, record, payload", 1, true},
    {"marks", "repository, mark, delivery", 2},
    {"audit_log", "id, time, repository, record", 1, true},
});

}  // namespace

const Schema registry_schema{"registry", sqlite_registry, postgres_registry, registry_tables,
                             "PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST"};

}  // namespace ciorch::store
