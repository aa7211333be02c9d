// Picks from the cells of a run, of which there may be too many to decode for each question.

#include "sql_run_store.hpp"

namespace ciorch::store {

std::vector<CellRecord> SqlRunStore::brief_cells(RunId id, std::int64_t since) {
    const Strings members{"serial",
                          "id",
                          "cell",
                          "name",
                          "status",
                          "conclusion",
                          "queued_at",
                          "started_at",
                          "finished_at",
                          "is_kept",
                          "axes",
                          "attempts",
                          "left_out",
                          "platform",
                          "stands_in_for",
                          "shard",
                          "continue_on_error",
                          "agent",
                          "first_queued_at",
                          "reuse.run",
                          "resume.run"};
    const auto path_of = [&](const std::string& member) {
        return database_.is_postgres() ? fmt::format("cell #> '{{{}}}'", replace_all(member, ".", ","))
                                       : "'$." + member + "'";
    };
    // The OFFSET keeps PostgreSQL from parsing a record once for each member.
    const Strings rows = database_.query(
        fmt::format(
            fmt::runtime(database_.by_engine(
                "SELECT json_extract(record, {}) FROM cells WHERE run = ? AND revision > ? ORDER BY serial",
                "SELECT json_build_array({}) FROM (SELECT json_in(record) AS cell, serial FROM cells WHERE run = ? "
                "AND revision > ? OFFSET 0) AS parsed ORDER BY serial")),
            join(map_items(members, path_of), ", ")),
        {id, since});
    std::vector<CellRecord> cells(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const Json row = value_or_throw(json::parse(rows[i]));
        auto fill = [next = row.begin()]<class... Member>(Member&... each) mutable {
            ((each = json::decode<Member>(*next++)), ...);
        };
        CellRecord& cell = cells[i];
        fill(cell.serial, cell.id, cell.cell, cell.name, cell.status, cell.conclusion, cell.queued_at, cell.started_at,
             cell.finished_at, cell.is_kept, cell.axes, cell.attempts, cell.left_out, cell.platform, cell.stands_in_for,
             cell.shard, cell.continue_on_error, cell.agent, cell.first_queued_at, cell.reuse.run, cell.resume.run);
    }
    return cells;
}

CellPage SqlRunStore::find_cells(RunId id, const CellFilter& filter) {
    // Quotes within a string are escaped, so the patterns find members, and far sooner than a parser would.
    constexpr std::string_view on_sqlite = R"(
        SELECT serial FROM cells WHERE run = ?1 AND (?2 = '[]' OR serial IN (SELECT value FROM json_each(?2)))
        AND (?3 = '' OR (instr(record, ?3) AND record -> '$.cell' = ?3))
        AND (NOT ?4 OR record GLOB '*"annotations":[[]{*' OR record GLOB '*"summary":"[^"]*')
        AND (NOT ?5 OR (instr(record, '"has_page":true') AND record ->> '$.reports.has_page'))
        AND (NOT ?6 OR table_axes != '') ORDER BY serial)";
    constexpr std::string_view on_postgres = R"(
        SELECT serial FROM cells WHERE run = ?1 AND (?2 = '[]' OR serial = ANY (texts_in(?2)::bigint[]))
        AND (?3 = '' OR (strpos(record, ?3) > 0 AND json_in(record) -> 'cell' = json_in(nullif(?3, ''))))
        AND (NOT ?4 OR record ~ '"annotations":[[][{]|"summary":"[^"]')
        AND (NOT ?5 OR (strpos(record, '"has_page":true') > 0 AND json_in(record) #> '{reports,has_page}' = 'true'))
        AND (NOT ?6 OR table_axes != '') ORDER BY serial)";
    const Strings serials =
        database_.query(database_.by_engine(on_sqlite, on_postgres),
                        {id, json::write(filter.serials), filter.key.empty() ? "" : json::write(filter.key),
                         filter.needs_notes, filter.needs_page, filter.needs_tables});
    CellPage page{.total = serials.size()};
    for (std::size_t i = filter.offset; i < serials.size() && page.cells.size() < filter.limit; ++i) {
        if (auto cell = find_cell(id, value_or_throw(parse_count(serials[i])))) page.cells.push_back(std::move(*cell));
    }
    return page;
}

std::optional<std::pair<RunId, CellRecord>> SqlRunStore::find_by_reuse_key(const RunRecord& asker,
                                                                           const std::string& cell,
                                                                           const std::string& key) {
    const auto place = database_.record<std::pair<RunId, std::size_t>>(
        fmt::format("SELECT '[' || run || ',' || serial || ']' FROM reuse_keys WHERE {} AND path = ?2 AND {} "
                    "AND key {} ?4 AND run != ?5 ORDER BY run DESC LIMIT 1",
                    database_.equals("directory", 1), database_.equals("cell", 3), key.empty() ? "!=" : "="),
        {asker.directory, asker.path, cell, key, asker.id});
    auto found = place ? find_cell(place->first, place->second) : std::nullopt;
    if (!found) return std::nullopt;
    return std::pair(place->first, std::move(*found));
}

std::vector<Deployment> SqlRunStore::deployments(const std::string& repository, const std::string& environment,
                                                 std::int64_t before, std::size_t limit) {
    return database_.records<Deployment>(
        fmt::format("SELECT {}('id', deployments.id, 'run', run, 'serial', serial) FROM deployments CROSS JOIN runs "
                    "WHERE run = runs.id AND deployments.id < ?3 AND repository = ?1 AND (?2 = '' OR {}) "
                    "ORDER BY deployments.id DESC LIMIT ?4",
                    database_.by_engine("json_object", "json_build_object"),
                    database_.equals_ignoring_case("environment", 2)),
        {repository, environment, before, sql_count(limit)});
}

std::vector<Usage> SqlRunStore::usage(Timestamp since, const std::optional<Strings>& repositories) {
    constexpr std::string_view on_sqlite = R"(SELECT directory, workflow, count(DISTINCT run), count(*),
            total(hours * cpus), total(hours * gpus), total(waiting) / 3.6e6
        FROM (SELECT directory, workflow, run, max(1, coalesce(cells.record ->> 'cpus', 0)) AS cpus,
                  coalesce(json_array_length(cells.record, '$.gpus'), 0) AS gpus, cells.record ->> 'queue_milliseconds' AS waiting,
                  (max(0, (cells.record ->> 'finished_at') - (cells.record ->> 'started_at')) +
                   (SELECT total(max(0, (value ->> 'finished_at') - (value ->> 'started_at')))
                    FROM json_each(cells.record, '$.attempts') WHERE value ->> 'started_at' > 0)) / 3.6e6 AS hours
              FROM runs CROSS JOIN cells ON run = runs.id
              WHERE runs.record ->> 'started_at' >= ?1 AND (?2 = 'null' OR repository IN (SELECT value FROM json_each(?2)))
                  AND cells.record ->> 'started_at' > 0 AND cells.record ->> 'finished_at' > 0
                  AND NOT coalesce(cells.record ->> 'is_kept', 0))
        GROUP BY directory, workflow ORDER BY total(hours * cpus) DESC, directory, workflow)";
    constexpr std::string_view on_postgres = R"(SELECT directory, workflow, count(DISTINCT run), count(*),
            sum(hours * cpus), sum(hours * gpus), coalesce(sum(waiting), 0) / 3.6e6
        FROM (SELECT directory, workflow, run, greatest(1, (cell ->> 'cpus')::float8) AS cpus,
                  coalesce(jsonb_array_length(cell -> 'gpus'), 0) AS gpus, (cell ->> 'queue_milliseconds')::float8 AS waiting,
                  (SELECT sum(greatest(0, (value ->> 'finished_at')::float8 - (value ->> 'started_at')::float8))
                   FROM jsonb_array_elements(coalesce(cell -> 'attempts', '[]') || cell)
                   WHERE (value ->> 'started_at')::bigint > 0) / 3.6e6 AS hours
              FROM (SELECT directory, workflow, run, json_in(cells.record) AS cell FROM runs JOIN cells ON run = runs.id
                    WHERE (json_in(runs.record) ->> 'started_at')::bigint >= ?1
                        AND (?2 = 'null' OR repository = ANY (texts_in(?2))) OFFSET 0) AS parsed
              WHERE (cell ->> 'started_at')::bigint > 0 AND (cell ->> 'finished_at')::bigint > 0
                  AND cell -> 'is_kept' IS DISTINCT FROM 'true') AS jobs
        GROUP BY directory, workflow ORDER BY sum(hours * cpus) DESC, directory, workflow)";
    const Strings values =
        database_.query(database_.by_engine(on_sqlite, on_postgres), {since, json::write(repositories)});
    std::vector<Usage> found;
    for (auto row = values.begin(); row != values.end(); row += 7) {
        found.push_back({row[0], row[1], json::read<std::int64_t>(row[2]), json::read<std::int64_t>(row[3]),
                         json::read<double>(row[4]), json::read<double>(row[5]), json::read<double>(row[6])});
    }
    return found;
}

}  // namespace ciorch::store
