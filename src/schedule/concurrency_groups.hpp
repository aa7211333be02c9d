#pragma once

#include <deque>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "ciorch/plan/demand.hpp"
#include "ciorch/schedule/decisions.hpp"

namespace ciorch::schedule {

using RunOrCell = std::variant<RunId, CellRef>;

/// Who holds each concurrency group, and who waits for it. Within a scope, runs and cells share one set of names, which
/// ignore case.
class ConcurrencyGroups {
public:
    /// Returns those to cancel, which may be the newcomer. A cancelled holder keeps the group until it leaves.
    std::vector<RunOrCell> enter(const std::string& scope, const plan::Concurrency& concurrency, RunOrCell member);
    /// Makes the member a holder, even if the group has one already.
    void force_enter(const std::string& scope, const plan::Concurrency& concurrency, RunOrCell member);
    /// Makes one of several holders the first to wait.
    void step_back(const std::string& scope, const plan::Concurrency& concurrency, RunOrCell member);
    /// Returns the member that now gets the group. Leaving twice is harmless.
    std::optional<RunOrCell> leave(const std::string& scope, const plan::Concurrency& concurrency, RunOrCell member);
    /// The one that has held it longest.
    std::optional<RunOrCell> holder(const std::string& scope, const plan::Concurrency& concurrency) const;
    /// Those that wait for the group, if the member holds it.
    std::deque<RunOrCell> waiting_behind(const std::string& scope, const plan::Concurrency& concurrency,
                                         RunOrCell member) const;
    bool empty() const { return groups_.empty(); }

private:
    struct Group {
        /// Never empty.
        std::vector<RunOrCell> holders;
        std::deque<RunOrCell> waiting;
    };

    /// By scope and name.
    std::map<std::pair<std::string, std::string>, Group> groups_;
};

}  // namespace ciorch::schedule
