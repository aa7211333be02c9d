#include "cell_queue.hpp"

#include <algorithm>
#include <bitset>

namespace ciorch::schedule {
namespace {

/// GPUs, CPUs, memory, and the whole machine.
using Kinds = std::bitset<4>;

Kinds beyond(const Resources& wanted, const Machine& offer, bool is_idle) {
    return Kinds()
        .set(0, wanted.gpus > offer.gpus_for(wanted).size())
        .set(1, wanted.cpus > offer.cpus)
        .set(2, wanted.memory > offer.memory)
        .set(3, wanted.exclusive && !is_idle);
}

/// What a cell cannot have while an earlier one waits for it.
Kinds touched_by(const Resources& wanted) {
    return beyond(wanted, Machine(), true).set(3);
}

Resources share_of(const Machine& machine, Resources wanted) {
    if (wanted.numa && wanted.cpus == 0) wanted.cpus = machine.node_cpus;
    return wanted;
}

Strings take_gpus(Machine& free, const Resources& wanted) {
    Strings ids;
    for (const Gpu& gpu : free.gpus_for(wanted)) {
        if (ids.size() < wanted.gpus) ids.push_back(gpu.id);
    }
    std::erase_if(free.gpus, [&](const Gpu& gpu) { return contains(ids, gpu.id); });
    return ids;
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
            auto& [machine, free] = capacities_[id];
            const Resources wanted = share_of(machine, demand.resources);
            const Kinds lacking =
                beyond(wanted, free, free.slots == machine.slots) | (touched_by(wanted) & reserved[id]);
            reserved[id] |= lacking;
            if (free.slots == 0 || lacking.any()) continue;

            const auto [ticket, cell] = *line.waiting.begin();
            StartCell start{cell, id, take_gpus(free, wanted)};
            free.cpus -= wanted.cpus;
            free.memory -= wanted.memory;
            free.slots -= wanted.exclusive ? machine.slots : 1;
            remove(ticket, demand);
            return start;
        }
    }
    return std::nullopt;
}

void CellQueue::release(const StartCell& start, const plan::Demand& demand) {
    auto& [machine, free] = capacities_[start.machine];
    const Resources held = share_of(machine, demand.resources);
    std::vector<Gpu> gpus;
    std::ranges::copy_if(machine.gpus, std::back_inserter(gpus), [&](const Gpu& gpu) {
        return std::ranges::count(free.gpus, gpu.id, &Gpu::id) > 0 || contains(start.gpu_ids, gpu.id);
    });
    free.gpus = std::move(gpus);
    free.cpus += held.cpus;
    free.memory += held.memory;
    free.slots += held.exclusive ? machine.slots : 1;
}

}  // namespace ciorch::schedule
