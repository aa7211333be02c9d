#include "ciorch/store/run_store.hpp"

#include <algorithm>

namespace ciorch::store {

void RunStore::for_each_run(const std::function<void(RunRecord&)>& visit) {
    for (RunFilter filter{.limit = 100};;) {
        std::vector<RunRecord> page = runs(filter);
        if (page.empty()) return;
        filter.before = page.back().id;
        for (RunRecord& run : page) visit(run);
    }
}

void RunStore::abandon(RunRecord& run, Conclusion conclusion, const std::string& reason, Timestamp time) {
    run.status = Status::completed;
    run.conclusion = conclusion;
    run.reason = reason;
    run.finished_at = time;
    std::vector<CellRecord> all = cells(run.id);
    std::vector<const CellRecord*> changed;
    for (CellRecord& cell : all) {
        if (cell.status == Status::completed) continue;
        cell.complete(Conclusion::cancelled, reason, std::max(time, cell.started_at));
        changed.push_back(&cell);
    }
    save(run, changed);
}

}  // namespace ciorch::store
