// Copies whole schemas between databases of either kind.

#include "ciorch/base/hash.hpp"

#include "database.hpp"

namespace ciorch::store {
namespace {

/// With only a page in memory at a time.
void for_each_row(Database& database, const Table& table, const std::function<void(std::span<const Argument>)>& visit) {
    constexpr std::size_t page_size = 200;
    const Strings columns = comma_list(table.columns);
    const std::string key = join({columns.begin(), columns.begin() + sql_count(table.key_size)}, ", ");
    const std::string after = fmt::format("WHERE ({}) > ({})", key, join(Strings(table.key_size, "?"), ", "));
    Strings page;
    for (std::vector<Argument> row;;) {
        page = database.query_with(fmt::format("SELECT {} FROM {} {} ORDER BY {} LIMIT {}", table.columns, table.name,
                                               row.empty() ? "" : after, key, page_size),
                                   std::span(row).first(std::min(row.size(), table.key_size)));
        for (std::size_t first = 0; first < page.size(); first += columns.size()) {
            row = map_items(std::span(page).subspan(first, columns.size()),
                            [](const std::string& value) { return Argument(Literal{value}); });
            visit(row);
        }
        if (page.size() < page_size * columns.size()) return;
    }
}

/// It does not depend on the order of the rows, which the two kinds need not agree on.
std::uint64_t digest_of(Database& database, const Table& table) {
    std::uint64_t sum = 0;
    for_each_row(database, table, [&](std::span<const Argument> row) {
        Checksum checksum;
        for (const Argument& each : row) {
            const std::string_view text = std::get<Literal>(each).text;
            checksum.add(fmt::format("{}:", text.size()));
            checksum.add(text);
        }
        sum += std::stoull(checksum.hex(), nullptr, 16);
    });
    return sum;
}

/// So that the id of a row that was removed is not given out again.
void copy_counter(Database& from, Database& to, const Table& table) {
    const std::string column = comma_list(table.columns).front();
    const std::int64_t last =
        std::max(from.number(fmt::format("SELECT max({}) FROM {}", column, table.name)),
                 from.number(from.by_engine("SELECT seq FROM sqlite_sequence WHERE name = ?1 AND ?2 != ''",
                                            "SELECT pg_sequence_last_value(pg_get_serial_sequence(?1, ?2))"),
                             {table.name, column}));
    if (to.is_postgres()) {
        to.query("SELECT setval(pg_get_serial_sequence(?, ?), ?, false)", {table.name, column, last + 1});
        return;
    }
    to.execute("DELETE FROM sqlite_sequence WHERE name = ?", {table.name});
    to.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", {table.name, last});
}

void copy_tables(Database& from, Database& to) {
    const std::span<const Table> tables = from.schema().tables;
    const auto is_same = [&](const Table& table) { return digest_of(from, table) == digest_of(to, table); };
    const auto copy_rows = [&] {
        for (const Table& table : tables) to.execute(fmt::format("DELETE FROM {}", table.name));
        for (const Table& table : tables) {
            const std::string insertion = fmt::format("INSERT INTO {} ({}) VALUES ({})", table.name, table.columns,
                                                      join(Strings(comma_list(table.columns).size(), "?"), ", "));
            for_each_row(from, table, [&](std::span<const Argument> row) { to.execute_with(insertion, row); });
            // Or PostgreSQL would plan for an empty table, and read all of it for each page.
            if (to.is_postgres()) to.execute(fmt::format("ANALYZE {}", table.name));
            if (!is_same(table)) throw Error("the copy of the table '{}' differs from the original", table.name);
        }
    };
    from.transaction([&] {
        to.transaction([&] {
            if (!std::ranges::all_of(tables, is_same)) copy_rows();
            for (const Table& table : tables) {
                if (table.has_counter) copy_counter(from, to, table);
            }
        });
    });
}

void copy_schema(const Schema& schema, Database::Place from, Database::Place to) {
    os::make_folders(from.file.parent_path());
    os::make_folders(to.file.parent_path());
    Database original(std::move(from), schema);
    Database copy(std::move(to), schema);
    copy_tables(original, copy);
}

void snapshot_sqlite(const Path& file, const Path& copy) {
    if (!os::exists(file)) return;
    const os::Fd machine_lock = lock_sqlite_for_machine(file);
    os::make_folders(copy.parent_path());
    connect_to_sqlite(file, std::chrono::minutes(1), "")
        ->query("VACUUM INTO ?", std::array{Argument(std::string_view(copy.native()))});
}

void snapshot_schema(const Schema& schema, const std::string& url, const Path& file, const Path& copy) {
    if (url.empty()) {
        snapshot_sqlite(file, copy);
        return;
    }
    os::make_folders(copy.parent_path());
    // So that the copy is one file, with no log beside it.
    const os::TemporaryFolder draft(copy.parent_path(), "draft-");
    copy_schema(schema, {file, url}, {draft.path() / "copy.db"});
    snapshot_sqlite(draft.path() / "copy.db", copy);
}

}  // namespace

void snapshot_databases(const Storage& storage, const Home& copy) {
    // A delivery that is still pending in the registry finds the runs that it has started since.
    snapshot_schema(registry_schema, storage.settings.database, storage.data.registry(), copy.registry());
    snapshot_schema(run_schema, storage.settings.database, storage.data.database(), copy.database());
}

void copy_runs(const Storage& from, const Storage& to) {
    copy_schema(run_schema, Database::place_in(from, from.data.database()), Database::place_in(to, to.data.database()));
}

void copy_registry(const Storage& from, const Storage& to) {
    copy_schema(registry_schema, Database::place_in(from, from.data.registry()),
                Database::place_in(to, to.data.registry()));
}

}  // namespace ciorch::store
