#include "reuse.hpp"

namespace ciorch::coordinator {
namespace {

std::optional<std::pair<store::RunId, store::CellRecord>> find_cell_with(store::RunStore& store, store::RunId asker,
                                                                         const std::string& cell,
                                                                         const std::string& key) {
    const auto run = store.find_run(asker);
    if (!run) throw Error("the record of run {} is gone", asker);
    return store.find_by_reuse_key(*run, cell, key);
}

/// With the obstacles that only the coordinator knows of.
protocol::ReuseRecord reuse_record_of(store::RunStore& store, store::RunId run, const store::CellRecord& cell) {
    auto record =
        store.reports(run).reuse_record(cell).value_or(protocol::ReuseRecord{.obstacle = "its inputs were not kept"});
    if (cell.reports && cell.reports->quarantined > 0) record.obstacle = "it had failures in quarantine";
    if (cell.is_flaky() || (cell.reports && cell.reports->flaky > 0)) record.obstacle = "it was flaky";
    if (cell.conclusion != Conclusion::success) record.obstacle = "it did not pass";
    return record;
}

void take_artifacts(const store::Artifacts& earlier, const store::Artifacts& own, const std::string& cell,
                    const Strings& expected, std::uint64_t cap, Timestamp now) {
    auto artifacts =
        filter_items(earlier.of_cell(cell), [](const protocol::Artifact& each) { return !each.is_superseded; });
    if (protocol::fingerprints_of(artifacts) != expected)
        throw Error("its earlier artifacts have expired, or were replaced");
    Strings names;
    for (protocol::Artifact& each : artifacts) {
        const auto policy = contains(names, each.name) ? protocol::IfNameTaken::add : protocol::IfNameTaken::fail;
        names.push_back(each.name);
        each.expires_at += now - each.created_at;
        own.add(each, earlier.share(each.id), policy, cap);
    }
}

}  // namespace

std::optional<protocol::EarlierResult> find_earlier_result(store::RunStore& store, store::RunId asker,
                                                           const std::string& cell, const std::string& key) {
    auto found = find_cell_with(store, asker, cell, key);
    if (!found) found = find_cell_with(store, asker, cell, {});
    if (!found) return std::nullopt;
    return protocol::EarlierResult{found->first, reuse_record_of(store, found->first, found->second)};
}

protocol::ReusedResult reuse_earlier_result(store::RunStore& store, store::RunId asker,
                                            const protocol::Assignment& assignment, const std::string& key,
                                            store::RunId earlier, std::uint64_t artifact_cap) {
    const auto found = key.empty() || !assignment.reuse_refusal.empty()
                           ? std::nullopt
                           : find_cell_with(store, asker, assignment.cell, key);
    // Another run may have reused it meanwhile.
    if (!found || (found->first != earlier && found->second.reuse.run == 0))
        throw Error("run {} no longer has its latest result", earlier);
    const std::vector<store::CellRecord> cells = store.find_cells(earlier, {.key = assignment.cell}).cells;
    const auto run = store.find_run(earlier);
    if (cells.empty() || cells.front().reuse.key != key || !run ||
        run->directory != store.find_run(asker).value().directory)
        throw Error("run {} has no such result", earlier);
    const store::CellRecord& cell = cells.front();
    const protocol::ReuseRecord record = reuse_record_of(store, earlier, cell);
    if (!record.obstacle.empty()) throw Error("in run {}, {}", earlier, record.obstacle);

    const store::Artifacts own = store.artifacts(asker);
    own.withdraw(cell.cell);  // of a call whose answer was lost
    try {
        take_artifacts(store.artifacts(earlier), own, cell.cell, record.artifacts, artifact_cap, store.clock().now());
        store.reports(asker).reuse(store.reports(earlier), cell, assignment.attempt);
    } catch (const Error&) {
        own.withdraw(cell.cell);
        throw;
    }
    const store::RunId origin = cell.reuse.run != 0 ? cell.reuse.run : earlier;
    Strings summaries = map_items(cell.steps, &protocol::StepReport::summary);
    std::erase(summaries, "");
    return {{.conclusion = Conclusion::success,
             .reason = fmt::format("reused from run {}", origin),
             .outputs = cell.outputs,
             .environments = cell.environments,
             .reports = cell.reports,
             .reuse = {.run = origin}},
            cell.annotations,
            join(summaries, "\n\n")};
}

}  // namespace ciorch::coordinator
