// Keeps a cell that no machine can take from holding a concurrency group that others wait for.

#include <algorithm>

#include "state.hpp"

namespace ciorch::schedule {
namespace {

/// A review looks at all queued cells, so the changes of this long share one.
constexpr Duration review_delay = std::chrono::seconds(1);
/// Agents run on Linux, so only one that was configured with such a label could take the cell.
constexpr Duration wait_for_other_systems = std::chrono::seconds(3);

}  // namespace

void SchedulerState::review_soon() {
    if (wait_limits_.for_blocking && !groups_.empty())
        review_at_ = std::min(review_at_.value_or(Duration::max()), now_ + review_delay);
}

std::string SchedulerState::group_blocked_by(CellRef ref) const {
    for (std::optional<RunOrCell> member = ref; member; member = parent_of(*member)) {
        const auto& held = concurrency_of(*member);
        if (held && !groups_.waiting_behind(scope_of(*member), *held, *member).empty()) return held->group;
    }
    return {};
}

void SchedulerState::drop_blocking_cells() {
    review_at_.reset();
    const std::map<CellRef, Duration> earlier = std::exchange(refused_since_, {});
    for (const CellRef ref : queue_.refused_cells()) {
        const auto seen = earlier.find(ref);
        const Duration since = refused_since_[ref] = seen == earlier.end() ? now_ : seen->second;
        const std::string group = group_blocked_by(ref);
        if (group.empty()) continue;
        const CellState& cell = cell_at(ref);
        Duration limit = wait_limits_.for_blocking.value();
        if (!cell.is_adopted && std::ranges::any_of(cell.request.demand.value().labels, names_other_system))
            limit = std::min(limit, wait_for_other_systems);
        if (now_ < since + limit) {
            review_at_ = std::min(review_at_.value_or(Duration::max()), since + limit);
        } else {
            drop_cell(ref, Conclusion::not_run,
                      fmt::format("waited for {}, and gave up the concurrency group '{}' to what waits for it",
                                  awaited_by(ref), group));
        }
    }
}

}  // namespace ciorch::schedule
