#include "baselines.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/coordinator/results.hpp"
#include "ciorch/plan/event_contexts.hpp"
#include "ciorch/store/reports.hpp"

namespace ciorch::coordinator {
namespace {

/// The first answer that any job of the run has left in `note`, where 0 is none.
std::optional<store::RunId> pinned_answer(const Path& note, const std::function<std::optional<store::RunId>()>& find) {
    if (!os::exists(note)) {
        const os::Fd draft = os::make_unnamed_file(note.parent_path());
        os::write_all(draft.get(), std::to_string(find().value_or(0)), note.native());
        os::publish_file(draft.get(), note);
    }
    const auto id = parse_count(value_or_throw(os::read_file(note)));
    if (!id) return find();  // a power cut has emptied it
    return *id == 0 ? std::nullopt : std::optional(static_cast<store::RunId>(*id));
}

}  // namespace

std::optional<report::Table> find_counterpart(store::Store& store, store::RunId baseline, const report::Table& own) {
    std::vector<report::Table> candidates;
    for (const store::CellRecord& cell : store.cells_with_tables(baseline, own.axes)) {
        for (report::Table& table : store::Reports(store.home(), baseline).tables(cell)) {
            if (table.spec.name == own.spec.name) candidates.push_back(std::move(table));
        }
    }
    const report::Table* found = report::counterpart_of(own, candidates);
    return found == nullptr ? std::nullopt : std::optional(*found);
}

protocol::Baseline answer_baseline_query(store::Store& store, store::RunId run, const Grant& grant,
                                         const protocol::BaselineQuery& query, const protocol::Assignment& assignment) {
    const auto record = store.find_run(run);
    if (!record || grant.cache_scopes.empty()) throw Error("the record of run {} is gone", run);
    const std::string named_ref = query.branch.starts_with("refs/") ? query.branch : "refs/heads/" + query.branch;
    const store::Lineage lineage{grant.repository, query.branch.empty() ? grant.cache_scopes.back() : named_ref,
                                 query.workflow.empty() ? Path(record->path).filename().string() : query.workflow};
    const std::string question =
        fmt::format("{}\n{}\n{}\n{}", name_of(query.purpose), lineage.ref, lineage.workflow, query.table);
    protocol::Baseline answer{pinned_answer(store.home().run(run) / "baselines" / sha256_hex(question).substr(0, 24),
                                            [&] { return store.find_baseline(lineage, query, record->first_id); }),
                              fmt::format("{} on {}", lineage.workflow, plan::short_name(lineage.ref))};
    if (!answer.run || query.purpose != protocol::BaselineQuery::Purpose::table) return answer;
    if (!store.find_run(*answer.run))
        throw Error("the baseline, run {}, has been removed since this run began", *answer.run);
    answer.table = expr::encode(find_counterpart(store, *answer.run,
                                                 {.spec = {query.table},
                                                  .cell = assignment.cell,
                                                  .job = assignment.contexts["github"]["job"].string(),
                                                  .axes = assignment.axes}));
    return answer;
}

void accept_baseline(store::Store& store, store::RunRecord& run, const std::string& acceptor) {
    const auto refuse = [&](std::string_view why) { return Error("run {} cannot be a baseline: {}", run.id, why); };
    if (run.status != Status::completed) throw refuse("it has not ended");
    if (!run.partial.empty()) throw refuse(run.partial);
    bool has_reports = false;
    for (const store::CellRecord& cell : store.cells(run.id)) {
        has_reports = has_reports || cell.has_tests() || (cell.reports && !cell.reports->tables.empty());
        // The cell would have no counterpart in later runs, and so could get worse unseen.
        if (!cell.reports && cell.conclusion == Conclusion::cancelled)
            throw refuse(fmt::format("{} was cancelled; 'ciorch rerun {} --failed' makes it whole", cell.cell, run.id));
    }
    if (!has_reports) throw refuse("it has no tests or tables");
    if (!store.accept_baseline(run, acceptor)) throw refuse("it did not run to its end");
}

}  // namespace ciorch::coordinator
