// A run beside the earlier ones of its workflow.

#include <map>

#include "ciorch/coordinator/earlier_runs.hpp"
#include "ciorch/store/run_json.hpp"

#include "routes.hpp"

namespace ciorch::server {
namespace {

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
    const auto pass = coordinator::find_last_pass(
        api.store(), coordinator::runs_before(api.store(), run, most_earlier_runs), run, cell);
    return pass ? coordinator::last_pass_to_json(*pass, commits_between(api, pass->run, run)) : Json();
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

struct Point {
    store::RunRecord run;
    std::map<SeriesName, report::Quantity> measurements;
};

}  // namespace

net::Response show_command_and_last_pass(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const store::CellRecord cell = named_cell(api, call, run.id);
    const auto request = coordinator::stored_request(api.store(), run.id);
    return json_response(
        Json{{"command", reproduction_of(request, cell)}, {"last_pass", last_pass_of(api, run, cell)}});
}

net::Response show_test_history(const Api& api, const Call& call) {
    const store::RunRecord run = named_run(api, call);
    const store::CellRecord cell = named_cell(api, call, run.id);
    const auto earlier = coordinator::runs_before(api.store(), run, most_earlier_runs);
    return json_response(json::encode(coordinator::test_history(api.store(), earlier, run, cell, call.query("test"))));
}

net::Response show_history(const Api& api, const Call& call) {
    constexpr std::size_t most_points = 30;
    const store::RunRecord run = named_run(api, call);
    if (call.query("table").empty()) throw net::Refusal(400, "'table' is required");
    std::vector<store::RunRecord> candidates = coordinator::runs_before(api.store(), run, 4 * most_points);
    candidates.insert(candidates.begin(), run);

    // By the first attempt, so that a rerun stays in its place. Of several attempts, this run or else the latest
    // counts.
    std::map<store::RunId, Point> points;
    for (const store::RunRecord& each : candidates) {
        if (points.size() == most_points || points.contains(each.first_id)) continue;
        const auto tables = tables_named(api.store(), each.id, call.query("table"));
        if (!tables.empty()) points.emplace(each.first_id, Point{each, measurements_of(tables)});
    }
    if (!points.contains(run.first_id))
        throw net::Refusal(404, "run {} has no table '{}'", run.id, printable(call.query("table")));

    Json series = Json::array();
    for (const auto& [name, own] : points.at(run.first_id).measurements) {
        Json values = Json::array();
        for (const auto& [first_id, point] : points) {
            const auto found = point.measurements.find(name);
            const auto value =
                found == point.measurements.end() ? std::nullopt : report::in_unit(found->second, own.unit);
            values.push_back(value ? json::from_number(static_cast<double>(*value)) : Json());
        }
        const auto& [cell, keys, metric] = name;
        series.push_back({{"cell", cell},
                          {"keys", json::encode(keys)},
                          {"metric", metric},
                          {"unit", own.unit},
                          {"values", std::move(values)}});
    }
    const auto describe = [](const auto& point) -> Json {
        const store::RunRecord& each = point.second.run;
        return {{"id", each.id},
                {"number", each.number},
                {"sha", each.sha},
                {"started_at", store::time_to_json(each.started_at)}};
    };
    return json_response(Json{{"runs", map_items(points, describe)}, {"series", std::move(series)}});
}

}  // namespace ciorch::server
