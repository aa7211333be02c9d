#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "ciorch/base/units.hpp"
#include "ciorch/schedule/decisions.hpp"
#include "ciorch/schedule/machine.hpp"

namespace ciorch::schedule {

struct CellRequest {
    /// Empty for a cell that needs no machine and has no time limit, such as a call of a reusable workflow.
    std::optional<plan::Demand> demand;
    std::optional<plan::Concurrency> concurrency;
    Duration timeout{};
    Duration cancel_timeout{};
    bool continue_on_error = false;
    /// Set for a cell that has ended already, which is how a run is rebuilt from its records.
    std::optional<Conclusion> concluded;
    /// For the reasons given to other cells.
    std::string name;
};

struct Expansion {
    bool fail_fast = true;
    std::size_t max_parallel = 1;
    std::vector<CellRequest> cells;
};

/// Decides what runs when, for any number of runs. It does no input or output and has no clock: tell it the time and
/// what happened, then take decisions until there are none.
class Scheduler {
public:
    Scheduler();
    ~Scheduler();

    MachineId add_machine(Machine machine);
    /// `needs` has no cycle, and lists for each job the jobs that it needs.
    RunId add_run(const std::vector<std::vector<std::size_t>>& needs,
                  const std::optional<plan::Concurrency>& concurrency);

    void advance(Duration now);
    void expand(JobRef job, Expansion expansion);
    void finish_cell(CellRef cell, Conclusion conclusion);
    /// A started cell has no time limit while it waits for its machine, and then the whole of it.
    void set_waiting(CellRef cell, bool is_waiting);
    /// Stops the cells of all expanded jobs but the `spared`. Jobs that become ready later are still offered.
    void cancel_run(RunId run, const std::set<std::size_t>& spared, bool at_once, const std::string& reason);

    std::optional<Decision> next_decision();
    /// When advance() next has something to do.
    std::optional<Duration> next_deadline() const;

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace ciorch::schedule
