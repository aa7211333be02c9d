#include "concurrency_groups.hpp"

namespace ciorch::schedule {

std::vector<Party> ConcurrencyGroups::enter(const plan::Concurrency& concurrency, Party party) {
    constexpr std::size_t most_waiting = 100;  // GitHub's limit for `queue: max`
    auto& line = lines_[fold_case(concurrency.group)];
    std::vector<Party> cancelled;
    if (concurrency.queues) {
        if (line.size() > most_waiting) return {party};
    } else if (!line.empty()) {
        cancelled.assign(line.begin() + (concurrency.cancel_in_progress ? 0 : 1), line.end());
        line.resize(1);
    }
    line.push_back(party);
    return cancelled;
}

std::optional<Party> ConcurrencyGroups::leave(const plan::Concurrency& concurrency, Party party) {
    const auto found = lines_.find(fold_case(concurrency.group));
    if (found == lines_.end()) return std::nullopt;
    auto& line = found->second;
    const bool held = line.front() == party;
    std::erase(line, party);
    if (!line.empty()) return held ? std::optional(line.front()) : std::nullopt;
    lines_.erase(found);
    return std::nullopt;
}

std::optional<Party> ConcurrencyGroups::holder(const plan::Concurrency& concurrency) const {
    const auto found = lines_.find(fold_case(concurrency.group));
    return found == lines_.end() ? std::nullopt : std::optional(found->second.front());
}

}  // namespace ciorch::schedule
