// Picks from the cells of a run, of which there may be too many to decode for each question.

#include "sqlite_run_store.hpp"

namespace ciorch::store {

std::vector<CellRecord> SqliteRunStore::brief_cells(RunId id, std::int64_t since) {
    const Strings rows = database_.query(
        "SELECT json_extract(record, '$.serial', '$.id', '$.cell', '$.name', '$.status', '$.conclusion', "
        "'$.queued_at', '$.started_at', '$.finished_at', '$.is_kept', '$.axes', '$.attempts', '$.left_out', "
        "'$.platform', '$.stands_in_for') "
        "FROM cells WHERE run = ? AND revision > ? ORDER BY serial",
        {id, since});
    std::vector<CellRecord> cells(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const Json row = value_or_throw(json::parse(rows[i]));
        auto fill = [next = row.begin()]<class... Member>(Member&... members) mutable {
            ((members = json::decode<Member>(*next++)), ...);
        };
        CellRecord& cell = cells[i];
        fill(cell.serial, cell.id, cell.cell, cell.name, cell.status, cell.conclusion, cell.queued_at, cell.started_at,
             cell.finished_at, cell.is_kept, cell.axes, cell.attempts, cell.left_out, cell.platform,
             cell.stands_in_for);
    }
    return cells;
}

CellPage SqliteRunStore::find_cells(RunId id, const CellFilter& filter) {
    // Quotes within a string are escaped, so the patterns find members, and far sooner than a parser would.
    const Strings serials = database_.query(
        "SELECT serial FROM cells WHERE run = ?1 AND (?2 = '[]' OR serial IN (SELECT value FROM json_each(?2))) "
        "AND (?3 = '' OR (instr(record, ?3) AND record -> '$.cell' = ?3)) "
        "AND (NOT ?4 OR record GLOB '*\"annotations\":[[]{*' OR record GLOB '*\"summary\":\"[^\"]*') "
        "AND (NOT ?5 OR (instr(record, '\"has_page\":true') AND record ->> '$.reports.has_page')) "
        "AND (NOT ?6 OR table_axes != '') ORDER BY serial",
        {id, json::write(filter.serials), filter.key.empty() ? "" : json::write(filter.key),
         std::int64_t{filter.needs_notes}, std::int64_t{filter.needs_page}, std::int64_t{filter.needs_tables}});
    CellPage page{.total = serials.size()};
    for (std::size_t i = filter.offset; i < serials.size() && page.cells.size() < filter.limit; ++i) {
        if (auto cell = find_cell(id, value_or_throw(parse_count(serials[i])))) page.cells.push_back(std::move(*cell));
    }
    return page;
}

}  // namespace ciorch::store
