#include "cell_queue.hpp"

#include <algorithm>
#include <bitset>

namespace ciorch::schedule {
namespace {

/// GPUs, CPUs and memory.
using Kinds = std::bitset<3>;

Kinds beyond(const plan::Demand& demand, const Machine& offer) {
    return Kinds()
        .set(0, demand.gpus > offer.gpu_ids.size())
        .set(1, demand.cpus > offer.cpus)
        .set(2, demand.memory > offer.memory);
}

}  // namespace

MachineId CellQueue::add_machine(Machine machine) {
    const MachineId id = capacities_.size();
    for (auto& [demand, line] : lines_) {
        if (!machine.refusal(demand)) line.machines.push_back(id);
    }
    capacities_.push_back({machine, std::move(machine)});
    return id;
}

std::optional<std::string> CellQueue::refusal(const plan::Demand& demand) const {
    if (lines_.contains(demand)) return std::nullopt;
    std::optional<std::string> reason = "there is no machine";
    for (const Capacity& capacity : capacities_) {
        reason = capacity.machine.refusal(demand);
        if (!reason) break;
    }
    return reason;
}

CellQueue::Ticket CellQueue::add(CellRef cell, const plan::Demand& demand) {
    const auto [line, is_new] = lines_.try_emplace(demand);
    for (MachineId id = 0; is_new && id < capacities_.size(); ++id) {
        if (!capacities_[id].machine.refusal(demand)) line->second.machines.push_back(id);
    }
    line->second.waiting.emplace(next_ticket_, cell);
    return next_ticket_++;
}

void CellQueue::remove(Ticket ticket, const plan::Demand& demand) {
    const auto line = lines_.find(demand);
    line->second.waiting.erase(ticket);
    if (line->second.waiting.empty()) lines_.erase(line);
}

std::optional<StartCell> CellQueue::take() {
    if (std::ranges::none_of(capacities_, [](const Capacity& each) { return each.free.slots > 0; }))
        return std::nullopt;
    std::vector<const decltype(lines_)::value_type*> oldest_first;
    oldest_first.reserve(lines_.size());
    for (const auto& line : lines_) oldest_first.push_back(&line);
    std::ranges::sort(oldest_first, {}, [](const auto* line) { return line->second.waiting.begin()->first; });

    std::vector<Kinds> reserved(capacities_.size());
    for (const auto* entry : oldest_first) {
        const auto& [demand, line] = *entry;
        for (const MachineId id : line.machines) {
            Machine& free = capacities_[id].free;
            const Kinds lacking = beyond(demand, free) | (beyond(demand, Machine()) & reserved[id]);
            reserved[id] |= lacking;
            if (free.slots == 0 || lacking.any()) continue;

            const auto [ticket, cell] = *line.waiting.begin();
            const auto gpus_end = free.gpu_ids.begin() + static_cast<std::ptrdiff_t>(demand.gpus);
            StartCell start{cell, id, {free.gpu_ids.begin(), gpus_end}};
            free.gpu_ids.erase(free.gpu_ids.begin(), gpus_end);
            free.cpus -= demand.cpus;
            free.memory -= demand.memory;
            --free.slots;
            remove(ticket, demand);
            return start;
        }
    }
    return std::nullopt;
}

void CellQueue::release(const StartCell& start, const plan::Demand& demand) {
    auto& [machine, free] = capacities_[start.machine];
    Strings gpu_ids;
    std::ranges::copy_if(machine.gpu_ids, std::back_inserter(gpu_ids),
                         [&](const auto& id) { return contains(free.gpu_ids, id) || contains(start.gpu_ids, id); });
    free.gpu_ids = std::move(gpu_ids);
    free.cpus += demand.cpus;
    free.memory += demand.memory;
    ++free.slots;
}

}  // namespace ciorch::schedule
