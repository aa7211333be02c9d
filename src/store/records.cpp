#include "ciorch/store/records.hpp"

#include <algorithm>

namespace ciorch::store {

std::size_t CellRecord::failed_attempts() const {
    return static_cast<std::size_t>(std::ranges::count(attempts, false, &EarlierAttempt::is_lost));
}

void CellRecord::complete(Conclusion result, std::string why, Timestamp now) {
    status = Status::completed;
    conclusion = result;
    reason = std::move(why);
    finished_at = now;
    lease.reset();
    for (protocol::StepReport& step : steps) {
        if (step.conclusion) continue;
        step.outcome = step.conclusion = Conclusion::cancelled;
        step.finished_at = now;
    }
}

}  // namespace ciorch::store
