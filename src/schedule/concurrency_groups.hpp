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

/// Who holds each concurrency group, and who waits for it. Runs and cells share one set of names, which ignore case.
class ConcurrencyGroups {
public:
    /// Returns those to cancel, which may be the newcomer. A cancelled holder keeps the group until it leaves.
    std::vector<Party> enter(const plan::Concurrency& concurrency, Party party);
    /// Returns the party that now gets the group. Leaving twice is harmless.
    std::optional<Party> leave(const plan::Concurrency& concurrency, Party party);
    std::optional<Party> holder(const plan::Concurrency& concurrency) const;

private:
    /// The first of each line holds the group.
    std::map<std::string, std::deque<Party>> lines_;
};

}  // namespace ciorch::schedule
