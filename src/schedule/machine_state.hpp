#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "ciorch/schedule/decisions.hpp"
#include "ciorch/schedule/machine.hpp"

namespace ciorch::schedule {

/// What a cell lacks on a machine. The less, the closer it is to starting there.
struct Shortfall {
    std::uint64_t gpus = 0;
    std::uint64_t cpus = 0;
    std::uint64_t memory = 0;
    /// The cells in the way of one that wants the whole machine.
    std::uint64_t neighbours = 0;

    auto operator<=>(const Shortfall&) const = default;
    bool any() const { return *this != Shortfall(); }
};

/// What a started cell has of its machine.
struct Allocation {
    Resources share;
    Strings gpu_ids;
};

/// A machine, and what its cells hold. That may be more than it has, after it has shrunk or cells were resumed.
class MachineState {
public:
    MachineState(MachineId id, Machine spec);

    MachineId id() const { return id_; }
    const Machine& spec() const { return spec_; }
    void set_spec(Machine spec);
    std::uint64_t cells() const { return cells_; }
    bool takes_cells() const { return cells_ < spec_.slots && exclusive_cells_ == 0 && why_closed.empty(); }

    Resources resources_for(const plan::Demand& demand) const { return spec_.resources_for(demand); }
    Shortfall shortfall(const Resources& wanted) const;
    /// The smallest of the free ones that will do.
    Strings choose_gpus(const Resources& wanted) const;
    Allocation hold(const Resources& wanted, Strings gpu_ids);
    void release(const Allocation& allocation);

    /// Keeps later cells from all of each kind of resource that a waiting cell lacks here. With `in_full`, they must
    /// also leave what it wants of the other kinds. Returns whether some of what it lacks now lies idle.
    bool reserve(const Resources& wanted, bool in_full);
    /// Whether a cell that has no shortfall would take what is reserved.
    bool is_reserved_against(const Resources& wanted) const;
    void clear_reservations() { reserved_ = {}; }

    std::string why_closed;
    std::set<std::string> environments;

private:
    Resources share_of(Resources wanted) const;
    /// Of GPUs, only those that suit what is `wanted`.
    Resources free_for(const Resources& wanted) const;
    void find_free_gpus();

    MachineId id_;
    Machine spec_;
    std::uint64_t cells_ = 0;
    std::uint64_t exclusive_cells_ = 0;
    std::uint64_t held_cpus_ = 0;
    std::uint64_t held_memory_ = 0;
    std::multiset<std::string> held_gpus_;
    /// The smallest first.
    std::vector<Gpu> free_gpus_;
    Resources reserved_;
};

using MachineStates = std::map<MachineId, MachineState>;

}  // namespace ciorch::schedule
