// Which runs others are compared with. They rank by the id of their first attempt, so that repeating an old commit does
// not bring it to the front, and no clock matters. An accepted run ranks just before `accepted_after`, the newest run
// of that moment, and `acceptance` orders those that share it; it is 0 for the others.

#include "sqlite_run_store.hpp"

namespace ciorch::store {

void SqliteRunStore::offer_baseline(const RunRecord& run, const std::string& repository, const Strings& reports) {
    database_.query("INSERT OR REPLACE INTO baselines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0)",
                    {run.id, run.first_id, repository, run.ref, run.path, Path(run.path).filename().native(),
                     run.workflow, json::write(reports), std::int64_t{run.conclusion == Conclusion::success}});
}

bool SqliteRunStore::accept_baseline(RunRecord& run, const std::string& acceptor) {
    bool was_offered = false;
    database_.transaction([&] {
        was_offered = database_.number(
                          "UPDATE baselines SET accepted_after = (SELECT max(id) FROM runs), "
                          "acceptance = (SELECT max(acceptance) + 1 FROM baselines) WHERE run = ? RETURNING run",
                          {run.id}) != 0;
        if (!was_offered) return;
        run.accepted_by = acceptor;
        save(run, {});
    });
    return was_offered;
}

std::vector<RunId> SqliteRunStore::find_baselines(const Lineage& lineage, const protocol::BaselineQuery& query,
                                                  RunId asker) {
    return database_.records<RunId>(
        R"(
        SELECT run FROM baselines
        WHERE repository = ?1 AND ref = ?2 AND ?3 IN (path, file, name) AND (first_id != ?4 OR acceptance != 0)
            AND CASE ?5 WHEN 'artifacts' THEN has_succeeded WHEN 'table' THEN has_succeeded OR acceptance != 0 ELSE 1 END
            AND (?5 = 'artifacts' OR ?6 IN (SELECT value FROM json_each(reports)))
        ORDER BY max(first_id, iif(?5 = 'artifacts', 0, accepted_after)) DESC,
            iif(?5 = 'artifacts', 0, acceptance) DESC, run DESC)",
        {lineage.repository, lineage.ref, lineage.workflow, asker, name_of(query.purpose), query.table});
}

std::vector<RunId> SqliteRunStore::current_baselines() {
    return database_.records<RunId>(R"(
        SELECT DISTINCT first_value(run) OVER (PARTITION BY repository, ref, baselines.path, report.value
                                               ORDER BY max(first_id, accepted_after) DESC, acceptance DESC, run DESC)
        FROM baselines, json_each(reports) AS report WHERE report.value != '' AND (has_succeeded OR acceptance != 0))");
}

std::string SqliteRunStore::axes_text(workflow::Pairs axes) {
    std::ranges::sort(axes);
    return json::write(axes);
}

std::vector<CellRecord> SqliteRunStore::cells_with_tables(RunId id, const workflow::Pairs& axes) {
    return database_.records<CellRecord>(
        "SELECT record FROM cells WHERE run = ? AND table_axes = ? AND table_axes != '' ORDER BY serial",
        {id, axes_text(axes)});
}

}  // namespace ciorch::store
