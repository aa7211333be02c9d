#include <algorithm>
#include <queue>
#include <tuple>

#include "cell_queue.hpp"

namespace ciorch::schedule {
namespace {

/// The least is the best.
auto preference(const Host& host, const CellRequest& request) {
    const bool wastes_gpus = !host.machine().gpus.empty() && host.resources_for(*request.demand).gpus == 0;
    const auto missing_environments = std::ranges::count_if(
        request.environments, [&](const std::string& each) { return !host.environments.contains(each); });
    const double load = static_cast<double>(host.cells()) / static_cast<double>(host.machine().slots);
    // Pools go in the order in which they were added.
    if (host.machine().pool_limits) return std::tuple(true, false, decltype(missing_environments){}, 0.0, host.id());
    return std::tuple(false, wastes_gpus, missing_environments, load, host.id());
}

struct Choice {
    /// The best on which the cell can start now.
    Host* fitting = nullptr;
    /// Of the others with a free slot, the one where it lacks the least. That one only gets closer while it is
    /// reserved, so the choice need not be stored.
    Host* closest = nullptr;
};

Choice choose_host(const std::vector<Host*>& suitable, const std::map<MachineId, Host*>& with_room,
                   const CellRequest& request) {
    Choice choice;
    decltype(preference(*choice.fitting, request)) best;
    std::pair<Shortfall, MachineId> least;
    const auto consider = [&](Host* host) {
        const Resources wanted = host->resources_for(*request.demand);
        const std::pair distance(host->shortfall(wanted), host->id());
        if (distance.first.any() || host->is_reserved_against(wanted)) {
            if (choice.closest != nullptr && least < distance) return;
            choice.closest = host;
            least = distance;
        } else if (const auto merit = preference(*host, request); choice.fitting == nullptr || merit < best) {
            choice.fitting = host;
            best = merit;
        }
    };
    // A look-up costs about as much as this many steps of a walk.
    constexpr std::size_t look_up_cost = 16;
    if (with_room.size() * look_up_cost < suitable.size()) {
        for (const auto& [id, host] : with_room) {
            if (std::ranges::binary_search(suitable, id, {}, &Host::id)) consider(host);
        }
    } else {
        for (Host* host : suitable) {
            if (host->takes_cells()) consider(host);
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
    for (Host* host : std::exchange(reserved_, {})) host->clear_reservations();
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
            const auto [fitting, closest] = choose_host(queue.suitable, with_room_, *entry.request);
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
