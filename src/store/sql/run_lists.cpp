// Lists runs by a filter, without reading those that it leaves out.

#include "sql_run_store.hpp"

namespace ciorch::store {
namespace {

constexpr std::string_view is_named_workflow =
    "(?5 IN (workflow, path) OR substr(path, length(path) - length(?5)) = '/' || ?5 AND length(path) > length(?5))";

/// For SQLite: the index of the condition that is likely to leave the fewest.
std::string_view best_index(const RunFilter& filter) {
    if (!filter.results.empty() && !contains(filter.results, "success")) return "INDEXED BY runs_by_result";
    if (!filter.refs.empty()) return "INDEXED BY runs_by_ref";
    if (!filter.workflow.empty()) return "INDEXED BY runs_by_workflow";
    if (!filter.event.empty()) return "INDEXED BY runs_by_event";
    if (!filter.results.empty()) return "INDEXED BY runs_by_result";
    return filter.repositories ? "INDEXED BY runs_by_repository" : "";
}

std::string query_for(const Database& database, const RunFilter& filter) {
    const auto indexed = [&](std::string_view column) {
        return fmt::format(fmt::runtime(database.by_engine("{}", "start_of({})")), column);
    };
    const std::string_view index = best_index(filter);
    const std::string in_repositories =
        filter.repositories ? database.is_among("repository", 1) : "repository IN (SELECT repository FROM workflows)";
    Strings conditions{"id < ?2", fmt::format("(NOT is_tree OR (?3 AND NOT {}))", database.is_among("repository", 10)),
                       "?4 IN ('', directory)"};
    if (!index.empty()) conditions.push_back(in_repositories);
    if (!filter.workflow.empty())
        conditions.push_back(fmt::format("{0} IN (SELECT {0} FROM workflows WHERE {1} AND {2}) AND {2}",
                                         indexed("workflow"), in_repositories, is_named_workflow));
    if (!filter.refs.empty()) conditions.push_back(database.is_among("ref", 6));
    if (!filter.refs.empty() && database.is_postgres()) conditions.emplace_back("start_of(ref) = ANY (starts_in(?6))");
    if (!filter.event.empty()) conditions.push_back(database.equals("event", 7));
    if (!filter.results.empty()) conditions.push_back(database.is_among("result", 8));
    return fmt::format("SELECT id FROM runs {} WHERE {} ORDER BY id DESC LIMIT ?9", database.by_engine(index, ""),
                       join(conditions, " AND "));
}

}  // namespace

std::vector<RunRecord> SqlRunStore::runs(const RunFilter& filter) {
    Strings refs;
    for (const auto& ref : filter.refs) append(refs, {ref, "refs/heads/" + ref, "refs/tags/" + ref});
    auto found = database_.records<RunRecord>(
        fmt::format("SELECT record FROM runs WHERE id IN ({}) ORDER BY id DESC", query_for(database_, filter)),
        {json::write(filter.repositories), filter.before, filter.shows_trees, filter.directory, filter.workflow,
         json::write(refs), filter.event, json::write(filter.results), sql_count(filter.limit),
         json::write(filter.hides_trees_of)});
    for (RunRecord& run : found) run = settle(std::move(run));
    return found;
}

RunChoices SqlRunStore::run_choices(const RunFilter& filter) {
    // The innermost query reads only an index.
    constexpr std::string_view query = R"(
        SELECT DISTINCT choice FROM (SELECT DISTINCT repository AS name, {0} AS choice FROM runs) AS pairs
        WHERE choice != '' AND (?1 = 'null' OR {1})
            AND ((?2 AND NOT {2})
                 OR EXISTS (SELECT 1 FROM runs WHERE repository = name AND {0} = choice AND NOT is_tree))
        ORDER BY choice)";
    const auto choices_in = [&](std::string_view column) {
        return database_.query(
            fmt::format(query, column, database_.is_among("name", 1), database_.is_among("name", 3)),
            {json::write(filter.repositories), filter.shows_trees, json::write(filter.hides_trees_of)});
    };
    return {choices_in("repository"), choices_in("workflow"), choices_in("ref"), choices_in("event")};
}

}  // namespace ciorch::store
