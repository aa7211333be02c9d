#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "ciorch/schedule/decisions.hpp"
#include "ciorch/schedule/machine.hpp"

namespace ciorch::schedule {

/// Hands machines to waiting cells in the order of their arrival. A later cell may pass one that waits, but not take
/// the kind of resource that it waits for, so a large cell is not starved by small ones.
class CellQueue {
public:
    using Ticket = std::uint64_t;

    MachineId add_machine(Machine machine);
    /// Why no machine can ever take the demand; empty when one can.
    std::optional<std::string> refusal(const plan::Demand& demand) const;

    Ticket add(CellRef cell, const plan::Demand& demand);
    void remove(Ticket ticket, const plan::Demand& demand);
    /// Takes the next cell that fits out of the queue, and holds its resources until release().
    std::optional<StartCell> take();
    void release(const StartCell& start, const plan::Demand& demand);

private:
    struct Capacity {
        Machine machine;
        /// The machine, less what cells hold.
        Machine free;
    };

    /// Cells with one demand wait in one line, so that the cost of take() does not grow with their number.
    struct Line {
        std::map<Ticket, CellRef> waiting;
        std::vector<MachineId> machines;
    };

    std::vector<Capacity> capacities_;
    std::map<plan::Demand, Line> lines_;
    Ticket next_ticket_ = 0;
};

}  // namespace ciorch::schedule
