// What has really happened in a simulation, and what the server has stored of it.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>

#include "ciorch/schedule/machine.hpp"
#include "ciorch/store/records.hpp"

#include "blueprint.hpp"

namespace ciorch::simulation {

/// It is no Error, so nothing in ciorch catches it.
struct Violation : std::logic_error {
    using std::logic_error::logic_error;
};

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> otherwise, Arguments&&... arguments) {
    if (!holds) throw Violation(fmt::format(otherwise, std::forward<Arguments>(arguments)...));
}

/// A job that was sent to an agent.
struct Execution {
    protocol::JobId job = 0;
    store::RunId run = 0;
    std::string cell;
    std::string agent;
    std::vector<Level> levels;
    Strings gpu_ids;

    bool has_begun = false;
    bool has_uploaded = false;
    std::size_t lines = 0;
    /// Set when its processes are gone.
    std::optional<Conclusion> conclusion;
    std::size_t acknowledged_lines = 0;
    bool is_acknowledged = false;

    const JobBlueprint& blueprint() const { return *levels.back().job; }
};

struct StoredCell {
    std::optional<Conclusion> conclusion;
    bool is_approved = false;
};

struct RunHistory {
    const Blueprint* blueprint = nullptr;
    std::string repository;
    /// These are as the store has them.
    std::map<std::string, StoredCell> cells;
    std::vector<store::Cancellation> cancellations;
    std::optional<Conclusion> conclusion;
};

struct Ledger {
    std::map<store::RunId, RunHistory> runs;
    /// In the order in which they were sent.
    std::map<protocol::JobId, Execution> executions;

    std::vector<const Execution*> executions_of(store::RunId run, const std::string& cell) const {
        std::vector<const Execution*> found;
        for (const auto& [job, execution] : executions) {
            if (execution.run == run && execution.cell == cell) found.push_back(&execution);
        }
        return found;
    }
};

}  // namespace ciorch::simulation
