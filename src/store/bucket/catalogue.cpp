#include "catalogue.hpp"

#include "ciorch/os/platform.hpp"

namespace ciorch::store {
namespace {

/// A `0` is the character after `/`.
constexpr std::string_view is_below = "key > ?1 || '/' AND key < ?1 || '0'";
constexpr std::string_view is_at_or_below = "key >= ?1 AND key < ?1 || '0' AND (key = ?1 OR key > ?1 || '/')";
constexpr std::string_view is_used = "EXISTS (SELECT 1 FROM pieces WHERE object = name AND object != '')";

std::uint64_t count_in(const std::string& text) {
    return value_or_throw(parse_count(text));
}

}  // namespace

Catalogue::Catalogue(const Storage& storage, const Clock& clock)
    : clock_(clock), database_(Database::place_in(storage, storage.data.catalogue()), catalogue_schema) {}

void Catalogue::insert(const std::string& key, const Piece& piece, Timestamp time) {
    if (!piece.object.empty() && !find_object(piece.object).value_or(ObjectRecord()).is_complete)
        throw Error("the object {} is no longer in the bucket", piece.object);
    database_.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                      {key, sql_count(piece.start), sql_count(piece.size), time, piece.awaits_move, piece.object,
                       piece.checksum, Bytes{piece.bytes}});
}

bool Catalogue::add(const std::string& key, const std::vector<Piece>& pieces) {
    bool is_new = false;
    database_.transaction([&] {
        is_new = !find(key);
        if (!is_new) return;
        for (const Piece& piece : pieces) insert(key, piece, clock_.now());
    });
    return is_new;
}

void Catalogue::replace(const std::string& key, std::string_view bytes) {
    database_.transaction([&] {
        database_.execute("DELETE FROM pieces WHERE key = ?", {key});
        if (!bytes.empty()) append(key, bytes, false);
        if (bytes.empty()) insert(key, {}, clock_.now());
    });
}

void Catalogue::append(const std::string& key, std::string_view bytes, bool awaits_move) {
    if (bytes.empty()) return;
    // It need not wait for the disk. The save that acknowledges it does, and a crash before that ends the lease.
    const std::string_view without_waiting =
        database_.by_engine("TRUE", awaits_move ? "set_config('synchronous_commit', 'off', true) != ''" : "TRUE");
    // The conflict is with the one piece of an empty blob.
    database_.execute(
        fmt::format("INSERT INTO pieces SELECT ?1, coalesce((SELECT start + size FROM pieces WHERE key = ?1 ORDER BY "
                    "start DESC "
                    "LIMIT 1), 0), ?2, ?3, ?4, '', '', ?5 WHERE {} "
                    "ON CONFLICT (key, start) DO UPDATE SET size = ?2, touched_at = ?3, awaits_move = ?4, bytes = ?5",
                    without_waiting),
        {key, sql_count(bytes.size()), clock_.now(), awaits_move, Bytes{bytes}});
}

void Catalogue::touch(const std::string& key, Timestamp time) {
    database_.execute("UPDATE pieces SET touched_at = ? WHERE key = ?", {time, key});
}

void Catalogue::remove(const std::string& key) {
    database_.execute(fmt::format("DELETE FROM pieces WHERE {}", is_at_or_below), {key});
}

std::optional<BlobStore::Info> Catalogue::find(const std::string& key) {
    const Strings row = database_.query(
        fmt::format("SELECT start + size, touched_at FROM pieces WHERE {} ORDER BY key DESC, start DESC LIMIT 1",
                    is_at_or_below),
        {key});
    if (row.empty()) return std::nullopt;
    return BlobStore::Info{count_in(row[0]), json::read<Timestamp>(row[1])};
}

Strings Catalogue::keys_below(const std::string& prefix) {
    return database_.query(fmt::format("SELECT key FROM pieces WHERE {} AND start = 0 ORDER BY key", is_below),
                           {prefix});
}

std::vector<Piece> Catalogue::pieces(const std::string& key, std::uint64_t offset, std::uint64_t size) {
    const std::int64_t last = sql_count(offset + std::min(std::max<std::uint64_t>(size, 1) - 1, UINT64_MAX - offset));
    Strings values = database_.query(
        "SELECT start, size, awaits_move, object, checksum, bytes FROM pieces WHERE key = ?1 AND start <= ?3 AND start "
        ">= "
        "(SELECT start FROM pieces WHERE key = ?1 AND start <= ?2 ORDER BY start DESC LIMIT 1) ORDER BY start",
        {key, sql_count(offset), last});
    std::vector<Piece> found;
    for (auto row = values.begin(); row != values.end(); row += 6)
        found.push_back({count_in(row[0]), count_in(row[1]), row[2] == "1", row[3], row[4], std::move(row[5])});
    return found;
}

std::vector<std::pair<std::string, std::uint64_t>> Catalogue::logs_to_move(const std::string& after, Duration idle,
                                                                           std::uint64_t large_size) {
    const Strings values = database_.query(
        "SELECT key, min(start) FROM pieces WHERE awaits_move AND key > ? GROUP BY key "
        "HAVING max(touched_at) <= ? OR sum(size) >= ? ORDER BY key LIMIT 500",
        {after, clock_.now() - idle.count(), sql_count(large_size)});
    std::vector<std::pair<std::string, std::uint64_t>> logs;
    for (auto row = values.begin(); row != values.end(); row += 2) logs.emplace_back(row[0], count_in(row[1]));
    return logs;
}

void Catalogue::join_pieces(const std::string& key, const Piece& whole) {
    database_.transaction([&] {
        const Strings times =
            database_.query("DELETE FROM pieces WHERE key = ? AND start >= ? AND start < ? RETURNING touched_at",
                            {key, sql_count(whole.start), sql_count(whole.start + whole.size)});
        if (!times.empty()) insert(key, whole, std::ranges::max(map_items(times, json::read<Timestamp>)));
    });
}

ObjectRecord Catalogue::add_object(ObjectRecord object) {
    object.name = os::random_hex(16);
    database_.execute("INSERT INTO objects VALUES (?, ?, ?, ?, '', 'open', ?)",
                      {object.name, sql_count(object.size), object.checksum, object.owner, clock_.now()});
    return object;
}

void Catalogue::update_object(const ObjectRecord& object) {
    database_.execute(
        "UPDATE objects SET checksum = ?, upload = ?, state = ?, unused_since = ? WHERE name = ? AND state = 'open'",
        {object.checksum, object.upload, std::string_view(object.is_complete ? "complete" : "open"), clock_.now(),
         object.name});
}

std::vector<ObjectRecord> Catalogue::objects_where(std::string_view condition, Database::Arguments arguments) {
    const Strings values = database_.query(
        fmt::format("SELECT name, size, checksum, owner, upload, state FROM objects WHERE {} LIMIT 500", condition),
        arguments);
    std::vector<ObjectRecord> objects;
    for (auto row = values.begin(); row != values.end(); row += 6)
        objects.push_back({row[0], count_in(row[1]), row[2], row[3], row[4], row[5] == "complete"});
    return objects;
}

std::optional<ObjectRecord> Catalogue::find_object(const std::string& name) {
    const std::vector<ObjectRecord> found = objects_where("name = ? AND state != 'removed'", {name});
    return found.empty() ? std::nullopt : std::optional(found.front());
}

void Catalogue::mark_unused_as_removed(Duration grace) {
    // A short grace must not end an upload that is only slow.
    constexpr Duration upload_time = std::chrono::days(1);
    // Reading all objects takes long, and would hold up other writers if it were a part of the write.
    const Strings values = database_.query(
        fmt::format("SELECT name FROM objects WHERE state != 'removed' AND (unused_since != 0 OR NOT {})", is_used));
    const Timestamp now = clock_.now();
    constexpr std::size_t batch = 500;
    for (std::size_t first = 0; first < values.size(); first += batch) {
        database_.transaction([&] {
            for (const std::string& name : std::span(values).subspan(first, std::min(batch, values.size() - first))) {
                database_.execute(fmt::format(R"(UPDATE objects SET
                    state = CASE WHEN unused_since BETWEEN 1 AND (CASE state WHEN 'open' THEN ?4 ELSE ?2 END) AND NOT {0}
                                 THEN 'removed' ELSE state END,
                    unused_since = CASE WHEN {0} THEN 0 WHEN unused_since = 0 THEN ?3 ELSE unused_since END
                    WHERE name = ?1)",
                                              is_used),
                                  {name, now - grace.count(), now, now - std::max(grace, upload_time).count()});
            }
        });
    }
}

std::vector<ObjectRecord> Catalogue::removed_objects() {
    return objects_where("state = 'removed'", {});
}

void Catalogue::forget_object(const std::string& name) {
    database_.execute("DELETE FROM objects WHERE name = ?", {name});
}

}  // namespace ciorch::store
