// What the store keeps for a server alone.

#include "sql_run_store.hpp"

namespace ciorch::store {

Strings SqlRunStore::repositories() {
    return database_.query("SELECT DISTINCT repository FROM runs WHERE repository != ''");
}

std::vector<RunRecord> SqlRunStore::unfinished_runs() {
    return database_.records<RunRecord>("SELECT record FROM runs WHERE is_open AND repository != '' ORDER BY id");
}

std::vector<RunRecord> SqlRunStore::runs_of_delivery(std::int64_t delivery) {
    return database_.records<RunRecord>("SELECT record FROM runs WHERE delivery = ? AND delivery != 0 ORDER BY id",
                                        {delivery});
}

std::vector<RunRecord> SqlRunStore::runs_of_commit(const std::string& repository, const std::string& commit) {
    // The `||` keeps the index of repositories out of it.
    return database_.records<RunRecord>(
        "SELECT record FROM runs WHERE status_commit = ? AND status_commit != '' AND repository || '' = ? ORDER BY id",
        {commit, repository});
}

std::vector<RunId> SqlRunStore::runs_with(FollowUp follow_up, const std::string& repository) {
    return database_.records<RunId>("SELECT run FROM duties WHERE duty = ? AND repository = ? ORDER BY run",
                                    {name_of(follow_up), repository});
}

StringMap SqlRunStore::follow_up_state(RunId id, FollowUp follow_up) {
    return database_.record<StringMap>("SELECT state FROM duties WHERE run = ? AND duty = ?", {id, name_of(follow_up)})
        .value_or(StringMap());
}

void SqlRunStore::save_follow_up_state(RunId id, FollowUp follow_up, const StringMap& state) {
    database_.execute("UPDATE duties SET state = ? WHERE run = ? AND duty = ?",
                      {json::write(state), id, name_of(follow_up)});
}

void SqlRunStore::end_follow_up(RunId id, FollowUp follow_up) {
    database_.execute("DELETE FROM duties WHERE run = ? AND duty = ?", {id, name_of(follow_up)});
}

void SqlRunStore::rename_repository(const std::string& from, const std::string& to) {
    const std::string is_renamed = database_.equals_ignoring_case("repository", 1);
    const auto rename_in = [&](const std::string& text) {
        Json record = value_or_throw(json::parse(text));
        record["provenance"]["repository"] = to;
        record["directory"] = to;
        return json::dump(record);
    };
    database_.transaction([&] {
        for (const RunId id : database_.records<RunId>("SELECT id FROM runs WHERE " + is_renamed, {from})) {
            const Strings texts =
                database_.query("SELECT record, request FROM runs JOIN requests ON run = id WHERE id = ?", {id});
            database_.execute("UPDATE runs SET repository = ?1, directory = ?1, record = ?2 WHERE id = ?3",
                              {to, rename_in(texts.at(0)), id});
            database_.execute("UPDATE requests SET request = ? WHERE run = ?", {rename_in(texts.at(1)), id});
        }
        for (const char* table : {"workflows", "duties", "habits"})
            database_.execute(fmt::format("DELETE FROM {} WHERE {}", table, is_renamed), {from});
        database_.execute(
            "INSERT INTO workflows SELECT DISTINCT repository, workflow, path FROM runs WHERE repository = ? ON "
            "CONFLICT DO NOTHING",
            {to});
        database_.execute("DELETE FROM reuse_keys WHERE " + database_.equals_ignoring_case("directory", 1), {from});
    });
}

std::vector<CellHistory> SqlRunStore::histories(const std::string& repository, const std::string& path) {
    return database_.records<CellHistory>("SELECT record FROM habits WHERE repository = ? AND path = ?",
                                          {repository, path});
}

std::vector<CellHistory> SqlRunStore::histories_on(const std::string& agent) {
    return database_.records<CellHistory>("SELECT record FROM habits WHERE agent = ? AND agent != ''", {agent});
}

void SqlRunStore::save_histories(const std::string& repository, const std::string& path,
                                 const std::vector<CellHistory>& histories) {
    database_.transaction([&] {
        for (const CellHistory& history : histories) {
            database_.execute(
                database_.by_engine("INSERT OR REPLACE INTO habits VALUES (?, ?, ?, ?, ?)",
                                    "INSERT INTO habits VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (repository, path, "
                                    "md5(cell)) DO UPDATE SET agent = ?4, record = ?5, rowid = DEFAULT"),
                {repository, path, history.cell, history.agent, json::write(history)});
        }
        // Each run loads them all, and a matrix of dates or commits never stops making new cells.
        constexpr std::size_t most_others = 2000;
        database_.execute(
            "DELETE FROM habits WHERE rowid IN (SELECT rowid FROM habits WHERE repository = ? AND path = ? "
            "ORDER BY rowid DESC LIMIT ? OFFSET ?)",
            {repository, path, sql_count(SIZE_MAX / 4), sql_count(histories.size() + most_others)});
    });
}

}  // namespace ciorch::store
