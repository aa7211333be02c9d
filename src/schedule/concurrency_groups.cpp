#include "concurrency_groups.hpp"

#include <algorithm>

namespace ciorch::schedule {

std::vector<Party> ConcurrencyGroups::enter(const std::string& scope, const plan::Concurrency& concurrency,
                                            Party party) {
    constexpr std::size_t most_waiting = 100;  // GitHub's limit for `queue: max`
    auto& [holders, waiting] = groups_[{scope, fold_case(concurrency.group)}];
    std::vector<Party> cancelled;
    if (holders.empty()) {
        holders.push_back(party);
        return cancelled;
    }
    if (concurrency.queues) {
        if (waiting.size() >= most_waiting) return {party};
    } else {
        if (concurrency.cancel_in_progress) cancelled = holders;
        cancelled.insert(cancelled.end(), waiting.begin(), waiting.end());
        waiting.clear();
    }
    waiting.push_back(party);
    return cancelled;
}

void ConcurrencyGroups::seize(const std::string& scope, const plan::Concurrency& concurrency, Party party) {
    groups_[{scope, fold_case(concurrency.group)}].holders.push_back(party);
}

void ConcurrencyGroups::step_back(const std::string& scope, const plan::Concurrency& concurrency, Party party) {
    Group& group = groups_.at({scope, fold_case(concurrency.group)});
    std::erase(group.holders, party);
    group.waiting.push_front(party);
}

std::optional<Party> ConcurrencyGroups::leave(const std::string& scope, const plan::Concurrency& concurrency,
                                              Party party) {
    const auto found = groups_.find({scope, fold_case(concurrency.group)});
    if (found == groups_.end()) return std::nullopt;
    auto& [holders, waiting] = found->second;
    std::erase(holders, party);
    std::erase(waiting, party);
    if (!holders.empty()) return std::nullopt;
    if (waiting.empty()) {
        groups_.erase(found);
        return std::nullopt;
    }
    holders.push_back(waiting.front());
    waiting.pop_front();
    return holders.front();
}

std::optional<Party> ConcurrencyGroups::holder(const std::string& scope, const plan::Concurrency& concurrency) const {
    const auto found = groups_.find({scope, fold_case(concurrency.group)});
    return found == groups_.end() ? std::nullopt : std::optional(found->second.holders.front());
}

std::deque<Party> ConcurrencyGroups::waiting_behind(const std::string& scope, const plan::Concurrency& concurrency,
                                                    Party party) const {
    const auto found = groups_.find({scope, fold_case(concurrency.group)});
    if (found == groups_.end() || std::ranges::count(found->second.holders, party) == 0) return {};
    return found->second.waiting;
}

}  // namespace ciorch::schedule
