#include <algorithm>
#include <queue>
#include <tuple>

#include "cell_queue.hpp"

namespace ciorch::schedule {
namespace {

/// The least is the best.
auto preference(const MachineState& machine, const CellRequest& request) {
    const bool wastes_gpus = !machine.spec().gpus.empty() && machine.resources_for(*request.demand).gpus == 0;
    const auto missing_environments = std::ranges::count_if(
        request.environments, [&](const std::string& each) { return !machine.environments.contains(each); });
    const double load = static_cast<double>(machine.cells()) / static_cast<double>(machine.spec().slots);
    // Pools go in the order in which they were added.
    if (machine.spec().pool_limits) return std::tuple(true, false, decltype(missing_environments){}, 0.0, machine.id());
    return std::tuple(false, wastes_gpus, missing_environments, load, machine.id());
}

struct Choice {
    /// The best on which the cell can start now.
    MachineState* fitting = nullptr;
    /// Of the others with a free slot, the one where it lacks the least. That one only gets closer while it is
    /// reserved, so the choice need not be stored.
    MachineState* closest = nullptr;
};

Choice choose_machine(const std::vector<MachineState*>& suitable, const std::map<MachineId, MachineState*>& with_room,
                      const CellRequest& request) {
    Choice choice;
    decltype(preference(*choice.fitting, request)) best;
    std::pair<Shortfall, MachineId> least;
    const auto consider = [&](MachineState* machine) {
        const Resources wanted = machine->resources_for(*request.demand);
        const std::pair distance(machine->shortfall(wanted), machine->id());
        if (distance.first.any() || machine->is_reserved_against(wanted)) {
            if (choice.closest != nullptr && least < distance) return;
            choice.closest = machine;
            least = distance;
        } else if (const auto merit = preference(*machine, request); choice.fitting == nullptr || merit < best) {
            choice.fitting = machine;
            best = merit;
        }
    };
    // A look-up costs about as much as this many steps of a walk.
    constexpr std::size_t look_up_cost = 16;
    if (with_room.size() * look_up_cost < suitable.size()) {
        for (const auto& [id, machine] : with_room) {
            if (std::ranges::binary_search(suitable, id, {}, &MachineState::id)) consider(machine);
        }
    } else {
        for (MachineState* machine : suitable) {
            if (machine->takes_cells()) consider(machine);
        }
    }
    return choice;
}

}  // namespace

/// An owner's cells from `head` on.
struct CellQueue::Turn {
    std::uint64_t share = 0;
    const Owner* owner = nullptr;
    std::map<Rank, DemandQueue*>::const_iterator head;

    bool operator>(const Turn& other) const {
        return std::tie(share, owner->served_at, head->first.entry_id) >
               std::tie(other.share, other.owner->served_at, other.head->first.entry_id);
    }
};

std::optional<StartCell> CellQueue::take() {
    if (queues_.empty() || exhausted_at_ == version_) return std::nullopt;
    for (MachineState* machine : std::exchange(reserved_, {})) machine->clear_reservations();
    if (auto start = with_room_.empty() ? std::nullopt : take_in_turns()) return start;
    exhausted_at_ = ++version_;  // the reservations are new
    return std::nullopt;
}

std::optional<StartCell> CellQueue::take_in_turns() {
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    for (const Owner* owner : waiting_owners_) turns.push({owner->running, owner, owner->heads.begin()});

    for (std::size_t untried = queues_.size(); untried > 0;) {
        Turn turn = turns.top();
        turns.pop();
        if (DemandQueue& queue = *turn.head->second; std::exchange(queue.tried_at, version_) != version_) {
            --untried;
            Entry& entry = entries_.at(turn.head->first.entry_id);
            const plan::Demand& demand = *entry.request->demand;
            const auto [fitting, closest] = choose_machine(queue.suitable, with_room_, *entry.request);
            if (fitting != nullptr) {
                dequeue(entry);
                occupy(entry, *fitting, fitting->choose_gpus(fitting->resources_for(demand)));
                return StartCell{entry.cell, fitting->id(), entry.allocation.gpu_ids};
            }
            // A machine that is being emptied counts against the owner's later cells. They would otherwise keep its
            // share so high that other owners came first, and filled the machine again.
            if (closest != nullptr && closest->shortfall(closest->resources_for(demand)).any()) {
                reserved_.insert(closest);
                if (closest->reserve(closest->resources_for(demand), reserves_in_full_))
                    turn.share = std::max(turn.share, turn.owner->running + closest->cells() + 1);
            }
        }
        if (++turn.head != turn.owner->heads.end()) turns.push(turn);
    }
    return std::nullopt;
}

}  // namespace ciorch::schedule
