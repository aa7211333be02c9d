#include <algorithm>

#include "sql_run_store.hpp"

namespace ciorch::store {

std::unique_ptr<RunStore> open_run_store(const Storage& storage, const Clock& clock, Duration busy_time) {
    return std::make_unique<SqlRunStore>(storage, clock, busy_time);
}

SqlRunStore::SqlRunStore(const Storage& storage, const Clock& clock, Duration busy_time)
    : RunStore(storage, clock),
      database_(Database::place_in(storage, storage.data.database()), run_schema, busy_time) {}

void SqlRunStore::write_run(const RunRecord& run) {
    if (!database_.is_postgres()) {  // a trigger fills in the rest
        database_.execute("UPDATE runs SET record = ? WHERE id = ?", {json::write(run), run.id});
        return;
    }
    database_.execute(
        "UPDATE runs SET record = ?, workflow = ?, path = ?, ref = ?, event = ?, result = ?, is_tree = ? WHERE id = ?",
        {json::write(run), run.workflow, run.path, run.ref, run.event,
         run.conclusion ? name_of(*run.conclusion) : name_of(run.status), run.provenance.trust == Trust::tree, run.id});
    database_.execute("INSERT INTO workflows VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                      {run.provenance.repository, run.workflow, run.path});
}

BlobStore::Lock SqlRunStore::add_run(RunRecord& run, const Json& request) {
    BlobStore::Lock claim;
    database_.transaction([&] {
        expiry_clock();
        if (run.number == 0) {
            run.number = database_.number(
                "INSERT INTO numbers VALUES (?, ?, 1) ON CONFLICT (directory, path) DO UPDATE SET last = numbers.last "
                "+ 1 RETURNING last",
                {run.directory, run.path});
        }
        const Provenance& from = run.provenance;
        run.id = database_.number(
            "INSERT INTO runs (directory, record, repository, delivery, status_commit, is_open) VALUES (?, '', ?, ?, "
            "?, TRUE) RETURNING id",
            {run.directory, from.repository, from.delivery, from.status_commit});
        const auto add_follow_up = [&](FollowUp follow_up) {
            database_.execute("INSERT INTO duties VALUES (?, ?, ?, '[]')",
                              {run.id, name_of(follow_up), from.repository});
        };
        if (!from.status_commit.empty()) add_follow_up(FollowUp::statuses);
        if (from.has_checks) add_follow_up(FollowUp::checks);
        if (from.is_served() && from.trust != Trust::tree) add_follow_up(FollowUp::announcement);
        if (run.first_id != 0) database_.execute("INSERT INTO reruns VALUES (?, ?)", {run.id, run.first_id});
        if (run.first_id == 0) run.first_id = run.id;
        write_run(run);
        database_.execute("INSERT INTO requests VALUES (?, ?)", {run.id, json::dump(request)});
        blobs().remove(run_key(run.id));  // of a run whose record a power cut took
        claim = blobs().lock(run_key(run.id));
    });
    return claim;
}

void SqlRunStore::save_all(const std::vector<RunUpdate>& updates) {
    database_.transaction([&] {
        for (const auto& [run, cells] : updates) {
            ++run->revision;
            write_run(*run);
            if (run->status == Status::completed)
                database_.execute("UPDATE runs SET is_open = FALSE WHERE id = ?", {run->id});
            for (const CellRecord* cell : cells) {
                database_.execute(
                    "INSERT INTO cells VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (run, serial) DO UPDATE SET record = "
                    "?3, revision = ?4, table_axes = ?5",
                    {run->id, static_cast<std::int64_t>(cell->serial), json::write(*cell), run->revision,
                     cell->has_tables() ? axes_text(cell->axes) : ""});
                if (!cell->environment.empty() && !cell->is_kept)
                    database_.execute(
                        "INSERT INTO deployments (run, serial, environment) VALUES (?1, ?2, ?3) "
                        "ON CONFLICT (run, serial) DO UPDATE SET environment = ?3",
                        {run->id, sql_count(cell->serial), cell->environment});
                if (cell->reuse.key.empty() || cell->is_kept || run->provenance.trust != Trust::member) continue;
                database_.execute(
                    "INSERT INTO reuse_keys VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (run, serial) DO UPDATE SET "
                    "key = ?6",
                    {run->id, sql_count(cell->serial), run->directory, run->path, cell->cell, cell->reuse.key});
            }
        }
    });
}

void SqlRunStore::remove_run(RunId id) {
    database_.execute("DELETE FROM runs WHERE id = ?", {id});
    blobs().remove(run_key(id));
}

std::vector<RunId> SqlRunStore::run_ids(RunId after) {
    return database_.records<RunId>("SELECT id FROM runs WHERE id > ? ORDER BY id", {after});
}

std::optional<RunRecord> SqlRunStore::read_run(RunId id) {
    return database_.record<RunRecord>("SELECT record FROM runs WHERE id = ?", {id});
}

std::optional<RunRecord> SqlRunStore::find_run(RunId id) {
    auto run = read_run(id);
    return run ? std::optional(settle(std::move(*run))) : std::nullopt;
}

std::vector<RunRecord> SqlRunStore::attempts(RunId first_id) {
    auto found = database_.records<RunRecord>(
        "SELECT record FROM runs WHERE id IN (SELECT ?1 UNION SELECT run FROM reruns WHERE first_id = ?1) ORDER BY id",
        {first_id});
    for (RunRecord& run : found) run = settle(std::move(run));
    return found;
}

std::optional<RunRecord> SqlRunStore::last_run(const Path& folder) {
    const RunId here = database_.number(
        "SELECT id FROM runs WHERE substr(? || '/', 1, length(directory) + 1) = directory || '/' ORDER BY id DESC "
        "LIMIT 1",
        {folder.native()});
    return find_run(here != 0 ? here : database_.number("SELECT max(id) FROM runs"));
}

std::vector<CellRecord> SqlRunStore::cells_since(RunId id, std::int64_t since) {
    return database_.records<CellRecord>("SELECT record FROM cells WHERE run = ? AND revision > ? ORDER BY serial",
                                         {id, since});
}

std::optional<CellRecord> SqlRunStore::find_cell(RunId id, std::size_t serial) {
    return database_.record<CellRecord>("SELECT record FROM cells WHERE run = ? AND serial = ?",
                                        {id, sql_count(serial)});
}

Json SqlRunStore::request(RunId id) {
    const Strings found = database_.query("SELECT request FROM requests WHERE run = ?", {id});
    if (found.empty()) throw Error("there is no run {}", id);
    return value_or_throw(json::parse(found.front()));
}

void SqlRunStore::replace_request(RunId id, const Json& request) {
    database_.execute("UPDATE requests SET request = ? WHERE run = ?", {json::dump(request), id});
}

RunRecord SqlRunStore::settle(RunRecord run) {
    if (run.status == Status::completed || run.provenance.is_served()) return run;
    if (blobs().is_locked(run_key(run.id))) return run;
    run = read_run(run.id).value_or(run);  // it may have ended just now
    if (run.status == Status::completed) return run;

    abandon(run, Conclusion::cancelled, "ciorch ended before the run did",
            std::max(run.started_at, blobs().find(run_key(run.id)).value_or(BlobStore::Info()).touched_at));
    return run;
}

void SqlRunStore::flush_to_disk() {
    if (database_.is_postgres()) return;  // each commit is on its disk
    if (const auto log = os::open_to_read(home().database().native() + "-wal"))
        os::flush_to_disk(log->get(), "the history");
}

ExpiryClock SqlRunStore::expiry_clock() {
    constexpr Timestamp precision = Duration(std::chrono::minutes(10)).count();
    auto known = database_.record<ExpiryClock>("SELECT record FROM clock").value_or(ExpiryClock());
    const Timestamp last = known.now;
    known.observe(clock().now());
    if (std::abs(known.now - last) < precision) return known;
    try {
        database_.execute("UPDATE clock SET record = ?", {json::write(known)});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caller may be about to make room
    }
    return known;
}

void SqlRunStore::check_integrity() {
    database_.check_integrity();
}

}  // namespace ciorch::store
