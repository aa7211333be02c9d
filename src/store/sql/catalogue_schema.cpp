// bucket/catalogue.hpp says what `pieces` and `objects` hold.

#include <array>

#include "schema.hpp"

namespace ciorch::store {
namespace {

constexpr std::array sqlite_catalogue{R"(
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE pieces (key TEXT, start INTEGER, size INTEGER NOT NULL, touched_at INTEGER NOT NULL,
                         awaits_move INTEGER NOT NULL, object TEXT NOT NULL, checksum TEXT NOT NULL, bytes BLOB NOT NULL,
                         PRIMARY KEY (key, start));
    CREATE INDEX pieces_by_object ON pieces (object) WHERE object != '';
    CREATE INDEX pieces_to_move ON pieces (key) WHERE awaits_move;
    CREATE TABLE objects (name TEXT PRIMARY KEY, size INTEGER NOT NULL, checksum TEXT NOT NULL, owner TEXT NOT NULL,
                          upload TEXT NOT NULL, state TEXT NOT NULL, unused_since INTEGER NOT NULL);
)"};

constexpr std::array postgres_catalogue{R"(
    CREATE TABLE facts (name text PRIMARY KEY, value text NOT NULL);
    CREATE TABLE pieces (key text COLLATE "C", start bigint, size bigint NOT NULL, touched_at bigint NOT NULL,
                         awaits_move boolean NOT NULL, object text COLLATE "C" NOT NULL, checksum text NOT NULL,
                         bytes bytea NOT NULL, PRIMARY KEY (key, start));
    CREATE INDEX ON pieces (object) WHERE object != '';
    CREATE INDEX ON pieces (key) WHERE awaits_move;
    CREATE TABLE objects (name text COLLATE "C" PRIMARY KEY, size bigint NOT NULL, checksum text NOT NULL,
                          owner text NOT NULL, upload text NOT NULL, state text NOT NULL, unused_since bigint NOT NULL);
)"};
static_assert(sqlite_catalogue.size() == postgres_catalogue.size());

}  // namespace

const Schema catalogue_schema{"catalogue", sqlite_catalogue, postgres_catalogue, {}};

}  // namespace ciorch::store
