#include "baselines.hpp"

#include <algorithm>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/coordinator/results.hpp"
#include "ciorch/coordinator/run_notes.hpp"
#include "ciorch/plan/event_contexts.hpp"
#include "ciorch/store/reports.hpp"

namespace ciorch::coordinator {
namespace {

using Purpose = protocol::BaselineQuery::Purpose;
using RunIds = std::vector<store::RunId>;

bool is_accepted(store::RunStore& store, store::RunId run) {
    return !store.find_run(run).value_or(store::RunRecord()).accepted_by.empty();
}

/// Under `continue-on-error`, a run that has succeeded may hold a regression.
bool is_endorsed(store::RunStore& store, store::RunId run, const report::Table& table) {
    const auto cells = store.cells_with_tables(run, table.axes);
    const auto cell = std::ranges::find(cells, table.cell, &store::CellRecord::cell);
    return (cell != cells.end() && cell->conclusion == Conclusion::success) || is_accepted(store, run);
}

/// Accepting a run drops what earlier ones have measured.
report::Reference reference_after(store::RunStore& store, store::RunId run, const report::Table& table) {
    const store::Reports reports = store.reports(run);
    return report::make_reference(
        table, run, is_accepted(store, run) ? std::nullopt : reports.reference(table.cell, table.spec.name));
}

/// A job knows only the last part of its id.
report::Table outline_of(const protocol::BaselineQuery& query, const protocol::Assignment& assignment) {
    const std::string id = assignment.contexts["github"]["job"].string();
    const bool is_called = !(assignment.cell + "/").starts_with(id + "/");
    return {.spec = {.name = query.table, .baseline = {query.workflow}},
            .cell = assignment.cell,
            .job = is_called ? "/" + id : id,
            .axes = assignment.axes};
}

}  // namespace

std::optional<report::Table> find_counterpart(store::RunStore& store, store::RunId baseline, const report::Table& own) {
    std::vector<report::Table> candidates;
    for (const store::CellRecord& cell : store.cells_with_tables(baseline, own.axes)) {
        for (report::Table& table : store.reports(baseline).tables(cell)) {
            if (table.spec.name == own.spec.name) candidates.push_back(std::move(table));
        }
    }
    const report::Table* found = report::counterpart_of(own, candidates);
    return found == nullptr ? std::nullopt : std::optional(*found);
}

protocol::Baseline answer_baseline_query(store::RunStore& store, store::RunId run, const Grant& grant,
                                         const protocol::BaselineQuery& query, const protocol::Assignment& assignment) {
    const auto record = store.find_run(run);
    if (!record || grant.cache_scopes.empty()) throw Error("the record of run {} is gone", run);
    const std::string named_ref = query.branch.starts_with("refs/") ? query.branch : "refs/heads/" + query.branch;
    const store::Lineage lineage{grant.repository, query.branch.empty() ? grant.cache_scopes.back() : named_ref,
                                 query.workflow.empty() ? record->path : query.workflow};
    const RunIds runs = RunNotes(store.blobs(), run)
                            .baselines(query.purpose, join({lineage.ref, lineage.workflow, query.table}, "\n"),
                                       [&] { return store.find_baselines(lineage, query, record->first_id); });
    protocol::Baseline answer{.description = fmt::format("{} on {}", lineage.workflow, plan::short_name(lineage.ref))};
    if (runs.empty()) return answer;
    answer.run = runs.front();
    if (query.purpose != Purpose::table) return answer;
    if (!store.find_run(runs.front()))
        throw Error("the baseline, run {}, has been removed since this run began", runs.front());
    const report::Table own = outline_of(query, assignment);
    for (const store::RunId each : runs) {
        const auto table = find_counterpart(store, each, own);
        if (!table || !is_endorsed(store, each, *table)) continue;
        const report::Reference reference = reference_after(store, each, *table);
        store.reports(run).save_reference(assignment.cell, reference);
        return {each, answer.description, json::encode(reference.table)};
    }
    return answer;
}

void accept_baseline(store::RunStore& store, store::RunRecord& run, const std::string& acceptor) {
    const auto refuse = [&](std::string_view why) { return Error("run {} cannot be a baseline: {}", run.id, why); };
    if (run.status != Status::completed) throw refuse("it has not ended");
    if (!run.partial.empty()) throw refuse(run.partial);
    const auto has_reports = [](const store::CellRecord& cell) { return cell.has_tests() || cell.has_tables(); };
    if (std::ranges::none_of(store.cells(run.id), has_reports)) throw refuse("it has no tests or tables");
    if (!store.accept_baseline(run, acceptor)) throw refuse("it did not run to its end");
}

}  // namespace ciorch::coordinator
