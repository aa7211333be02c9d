// Which runs others are compared with. They rank by the id of their first attempt, so that repeating an old commit does
// not bring it to the front, and no clock matters. An accepted run ranks just before `accepted_after`, the newest run
// of that moment, and `acceptance` orders those that share it; it is 0 for the others.

#include "sql_run_store.hpp"

namespace ciorch::store {
namespace {

/// A table with the names of a baseline's reports.
std::string_view reports_in(const Database& database) {
    return database.by_engine("json_each(reports) AS report", "unnest(texts_in(reports)) AS report (value)");
}

}  // namespace

void SqlRunStore::offer_baseline(const RunRecord& run, const std::string& repository, const Strings& reports) {
    database_.execute(
        "INSERT INTO baselines VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 0, 0) ON CONFLICT (run) DO UPDATE SET "
        "reports = ?8, has_succeeded = ?9",
        {run.id, run.first_id, repository, run.ref, run.path, Path(run.path).filename().native(), run.workflow,
         json::write(reports), run.conclusion == Conclusion::success});
}

bool SqlRunStore::accept_baseline(RunRecord& run, const std::string& acceptor) {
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

std::vector<RunId> SqlRunStore::find_baselines(const Lineage& lineage, const protocol::BaselineQuery& query,
                                               RunId asker) {
    return database_.records<RunId>(
        fmt::format(R"(
        SELECT run FROM baselines
        WHERE repository = ?1 AND {} AND ?3 IN (path, file, name) AND (first_id != ?4 OR acceptance != 0)
            AND CASE ?5 WHEN 'artifacts' THEN has_succeeded WHEN 'table' THEN has_succeeded OR acceptance != 0 ELSE TRUE END
            AND (?5 = 'artifacts' OR ?6 IN (SELECT value FROM {}))
        ORDER BY CASE WHEN ?5 = 'artifacts' OR first_id > accepted_after THEN first_id ELSE accepted_after END DESC,
            CASE WHEN ?5 = 'artifacts' THEN 0 ELSE acceptance END DESC, run DESC)",
                    database_.equals("ref", 2), reports_in(database_)),
        {lineage.repository, lineage.ref, lineage.workflow, asker, name_of(query.purpose), query.table});
}

std::vector<RunId> SqlRunStore::current_baselines() {
    return database_.records<RunId>(fmt::format(R"(
        SELECT DISTINCT first_value(run) OVER (PARTITION BY repository, ref, baselines.path, report.value
            ORDER BY CASE WHEN first_id > accepted_after THEN first_id ELSE accepted_after END DESC, acceptance DESC, run DESC)
        FROM baselines, {} WHERE report.value != '' AND (has_succeeded OR acceptance != 0))",
                                                reports_in(database_)));
}

std::string SqlRunStore::axes_text(workflow::Pairs axes) {
    std::ranges::sort(axes);
    return json::write(axes);
}

std::vector<CellRecord> SqlRunStore::cells_with_tables(RunId id, const workflow::Pairs& axes) {
    return database_.records<CellRecord>(
        "SELECT record FROM cells WHERE run = ? AND table_axes = ? AND table_axes != '' ORDER BY serial",
        {id, axes_text(axes)});
}

}  // namespace ciorch::store
