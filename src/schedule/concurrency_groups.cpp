#include "concurrency_groups.hpp"

#include <algorithm>

namespace ciorch::schedule {

std::vector<RunOrCell> ConcurrencyGroups::enter(const std::string& scope, const plan::Concurrency& concurrency,
                                                RunOrCell member) {
    constexpr std::size_t most_waiting = 100;  // GitHub's limit for `queue: max`
    auto& [holders, waiting] = groups_[{scope, fold_case(concurrency.group)}];
    std::vector<RunOrCell> cancelled;
    if (holders.empty()) {
        holders.push_back(member);
        return cancelled;
    }
    if (concurrency.queues) {
        if (waiting.size() >= most_waiting) return {member};
    } else {
        if (concurrency.cancel_in_progress) cancelled = holders;
        cancelled.insert(cancelled.end(), waiting.begin(), waiting.end());
        waiting.clear();
    }
    waiting.push_back(member);
    return cancelled;
}

void ConcurrencyGroups::force_enter(const std::string& scope, const plan::Concurrency& concurrency, RunOrCell member) {
    groups_[{scope, fold_case(concurrency.group)}].holders.push_back(member);
}

void ConcurrencyGroups::step_back(const std::string& scope, const plan::Concurrency& concurrency, RunOrCell member) {
    Group& group = groups_.at({scope, fold_case(concurrency.group)});
    std::erase(group.holders, member);
    group.waiting.push_front(member);
}

std::optional<RunOrCell> ConcurrencyGroups::leave(const std::string& scope, const plan::Concurrency& concurrency,
                                                  RunOrCell member) {
    const auto found = groups_.find({scope, fold_case(concurrency.group)});
    if (found == groups_.end()) return std::nullopt;
    auto& [holders, waiting] = found->second;
    std::erase(holders, member);
    std::erase(waiting, member);
    if (!holders.empty()) return std::nullopt;
    if (waiting.empty()) {
        groups_.erase(found);
        return std::nullopt;
    }
    holders.push_back(waiting.front());
    waiting.pop_front();
    return holders.front();
}

std::optional<RunOrCell> ConcurrencyGroups::holder(const std::string& scope,
                                                   const plan::Concurrency& concurrency) const {
    const auto found = groups_.find({scope, fold_case(concurrency.group)});
    return found == groups_.end() ? std::nullopt : std::optional(found->second.holders.front());
}

std::deque<RunOrCell> ConcurrencyGroups::waiting_behind(const std::string& scope, const plan::Concurrency& concurrency,
                                                        RunOrCell member) const {
    const auto found = groups_.find({scope, fold_case(concurrency.group)});
    if (found == groups_.end() || std::ranges::count(found->second.holders, member) == 0) return {};
    return found->second.waiting;
}

}  // namespace ciorch::schedule
