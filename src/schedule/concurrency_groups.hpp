#pragma once

#include <deque>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "ciorch/plan/demand.hpp"
#include "ciorch/schedule/decisions.hpp"

namespace ciorch::schedule {

using Party = std::variant<RunId, CellRef>;

/// Who holds each concurrency group, and who waits for it. Within a scope, runs and cells share one set of names, which
/// ignore case.
class ConcurrencyGroups {
public:
    /// Returns those to cancel, which may be the newcomer. A cancelled holder keeps the group until it leaves.
    std::vector<Party> enter(const std::string& scope, const plan::Concurrency& concurrency, Party party);
    /// Makes the party a holder, beside any that there are.
    void seize(const std::string& scope, const plan::Concurrency& concurrency, Party party);
    /// Makes one of several holders the first to wait.
    void step_back(const std::string& scope, const plan::Concurrency& concurrency, Party party);
    /// Returns the party that now gets the group. Leaving twice is harmless.
    std::optional<Party> leave(const std::string& scope, const plan::Concurrency& concurrency, Party party);
    /// The one that has held it longest.
    std::optional<Party> holder(const std::string& scope, const plan::Concurrency& concurrency) const;
    /// Those that wait for the group, if the party holds it.
    std::deque<Party> waiting_behind(const std::string& scope, const plan::Concurrency& concurrency, Party party) const;
    bool empty() const { return groups_.empty(); }

private:
    struct Group {
        /// Never empty.
        std::vector<Party> holders;
        std::deque<Party> waiting;
    };

    /// By scope and name.
    std::map<std::pair<std::string, std::string>, Group> groups_;
};

}  // namespace ciorch::schedule
