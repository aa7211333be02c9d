// A run beside the earlier ones of its workflow.

#include <set>

#include "ciorch/store/run_json.hpp"

#include "routes.hpp"

namespace ciorch::server {
namespace {

/// Newest first: those of its own ref, and of the default branch when the server knows that.
std::vector<store::RunRecord> runs_before(const Api& api, const store::RunRecord& run, std::size_t limit) {
    const store::Provenance& provenance = run.provenance;
    store::RunFilter filter{.limit = limit,
                            .before = run.id,
                            .repositories = Strings{provenance.repository},
                            .shows_trees = provenance.trust == store::Trust::tree,
                            .directory = run.directory,
                            .workflow = run.path};
    if (const auto repository = api.repos.find_repository(provenance.repository))
        filter.refs = {run.ref, "refs/heads/" + api.repos.mirror_of(*repository).default_branch()};
    return api.store().runs(filter);
}

Json commits_between(const Api& api, const store::RunRecord& earlier, const store::RunRecord& run) {
    constexpr std::size_t most_commits = 20;
    const auto repository = api.repos.find_repository(run.provenance.repository);
    if (!repository || run.provenance.trust == store::Trust::tree || earlier.sha == run.sha) return Json::array();
    const auto commits = api.repos.mirror_of(*repository).commits({earlier.sha}, run.sha, most_commits);
    return map_items(commits, [](const git::Commit& commit) -> Json {
        return {{"sha", commit.id}, {"subject", split(commit.message, '\n').front()}, {"author", commit.author_name}};
    });
}

Json last_pass_of(const Api& api, const store::RunRecord& run, const store::CellRecord& cell) {
    constexpr std::size_t most_runs = 100;
    for (const store::RunRecord& earlier : runs_before(api, run, most_runs)) {
        for (const store::CellRecord& other : api.store().find_cells(earlier.id, {.key = cell.cell}).cells) {
            if (other.conclusion != Conclusion::success || other.is_kept) continue;
            return Json{{"run", store::run_to_json(earlier)},
                        {"job", store::cell_to_json(other)},
                        {"commits", commits_between(api, earlier, run)}};
        }
    }
    return {};
}

/// Without those that cannot be read, of which the run's results tell.
std::vector<report::Table> tables_named(store::RunStore& store, store::RunId run, const std::string& name) {
    std::vector<report::Table> tables;
    for (const store::CellRecord& cell : store.find_cells(run, {.needs_tables = true}).cells) {
        try {
            for (report::Table& table : store.reports(run).tables(cell)) {
                if (table.spec.name == name) tables.push_back(std::move(table));
            }
        } catch (const Error&) {
            continue;
        }
    }
    return tables;
}

/// A cell, a row's keys, and a metric.
using SeriesName = std::tuple<std::string, Strings, std::string>;

std::map<SeriesName, report::Quantity> measurements_of(const std::vector<report::Table>& tables) {
    const report::MergedTable merged = report::merge_tables(tables, std::nullopt);
    std::map<SeriesName, report::Quantity> found;
    for (const report::MergedRow& row : merged.rows) {
        for (std::size_t i = 0; i < row.metrics.size(); ++i) {
            if (const auto& value = row.metrics[i].value) found[{row.cell, row.keys, merged.metrics[i].name}] = *value;
        }
    }
    return found;
}

}  // namespace

net::Response show_command_and_last_pass(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const store::CellRecord cell = named_cell(api, call, run.id);
    const auto request = coordinator::stored_request(api.store(), run.id);
    return json_response(
        Json{{"command", reproduction_of(request, cell)}, {"last_pass", last_pass_of(api, run, cell)}});
}

net::Response show_history(const Api& api, const Call& call) {
    constexpr std::size_t most_points = 30;
    const store::RunRecord run = named_run(api, call);
    if (call.query("table").empty()) throw net::Refusal(400, "'table' is required");
    std::vector<store::RunRecord> candidates = runs_before(api, run, 4 * most_points);
    candidates.insert(candidates.begin(), run);

    Json runs = Json::array();
    std::vector<std::map<SeriesName, report::Quantity>> points;
    std::set<store::RunId> repeated;
    for (const store::RunRecord& each : candidates) {
        if (points.size() == most_points || !repeated.insert(each.first_id).second) continue;
        const auto tables = tables_named(api.store(), each.id, call.query("table"));
        if (tables.empty()) continue;
        points.insert(points.begin(), measurements_of(tables));
        runs.insert(runs.begin(), Json{{"id", each.id},
                                       {"number", each.number},
                                       {"sha", each.sha},
                                       {"started_at", store::time_to_json(each.started_at)}});
    }
    if (points.empty()) throw net::Refusal(404, "run {} has no table '{}'", run.id, printable(call.query("table")));

    Json series = Json::array();
    for (const auto& [name, latest] : points.back()) {
        Json values = Json::array();
        for (const auto& point : points) {
            const auto found = point.find(name);
            const bool is_alike = found != point.end() && found->second.unit == latest.unit;
            values.push_back(is_alike ? json::from_number(found->second.number) : Json());
        }
        const auto& [cell, keys, metric] = name;
        series.push_back(
            {{"cell", cell}, {"keys", json::encode(keys)}, {"metric", metric}, {"values", std::move(values)}});
    }
    return json_response(Json{{"runs", std::move(runs)}, {"series", std::move(series)}});
}

}  // namespace ciorch::server
