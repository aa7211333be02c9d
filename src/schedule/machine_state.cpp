#include "machine_state.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace ciorch::schedule {
namespace {

std::uint64_t excess(std::uint64_t amount, std::uint64_t over) {
    return amount - std::min(amount, over);
}

constexpr std::array countable{&Resources::gpus, &Resources::cpus, &Resources::memory};

}  // namespace

MachineState::MachineState(MachineId id, Machine spec) : id_(id) {
    set_spec(std::move(spec));
}

void MachineState::set_spec(Machine spec) {
    spec_ = std::move(spec);
    find_free_gpus();
}

Shortfall MachineState::shortfall(const Resources& wanted) const {
    if (spec_.pool_limits) return {};
    const Resources free = free_for(wanted);
    return {excess(wanted.gpus, free.gpus), excess(share_of(wanted).cpus, free.cpus),
            excess(wanted.memory, free.memory), wanted.exclusive ? cells_ : 0};
}

Strings MachineState::choose_gpus(const Resources& wanted) const {
    Strings ids;
    for (const Gpu& gpu : free_gpus_) {
        if (ids.size() < wanted.gpus && suits(gpu, wanted)) ids.push_back(gpu.id);
    }
    return ids;
}

Allocation MachineState::hold(const Resources& wanted, Strings gpu_ids) {
    const Resources share = share_of(wanted);
    ++cells_;
    if (share.exclusive) ++exclusive_cells_;
    held_cpus_ += share.cpus;
    held_memory_ += share.memory;
    held_gpus_.insert(gpu_ids.begin(), gpu_ids.end());
    if (!gpu_ids.empty()) find_free_gpus();
    return {share, std::move(gpu_ids)};
}

void MachineState::release(const Allocation& allocation) {
    --cells_;
    if (allocation.share.exclusive) --exclusive_cells_;
    held_cpus_ -= allocation.share.cpus;
    held_memory_ -= allocation.share.memory;
    for (const std::string& id : allocation.gpu_ids) held_gpus_.erase(held_gpus_.find(id));
    if (!allocation.gpu_ids.empty()) find_free_gpus();
}

bool MachineState::reserve(const Resources& wanted, bool in_full) {
    const Resources share = share_of(wanted);
    const Resources free = free_for(wanted);
    bool idles = share.exclusive && cells_ > 0;
    reserved_.exclusive = reserved_.exclusive || idles;
    for (const auto kind : countable) {
        if (share.*kind > free.*kind) {
            reserved_.*kind = std::numeric_limits<std::uint64_t>::max();
            idles = idles || free.*kind > 0;
        } else if (in_full) {
            reserved_.*kind = std::max(reserved_.*kind, share.*kind);
        }
    }
    return idles;
}

bool MachineState::is_reserved_against(const Resources& wanted) const {
    const Resources share = share_of(wanted);
    const Resources free = free_for(wanted);
    return reserved_.exclusive ||
           std::ranges::any_of(countable, [&](auto kind) { return share.*kind > excess(free.*kind, reserved_.*kind); });
}

Resources MachineState::share_of(Resources wanted) const {
    if (spec_.pool_limits) return {};
    if (wanted.numa && wanted.cpus == 0) wanted.cpus = spec_.node_cpus;
    return wanted;
}

Resources MachineState::free_for(const Resources& wanted) const {
    const auto will_do = [&](const Gpu& gpu) { return suits(gpu, wanted); };
    return {.gpus = wanted.gpus == 0 ? 0 : static_cast<std::uint64_t>(std::ranges::count_if(free_gpus_, will_do)),
            .cpus = excess(spec_.cpus, held_cpus_),
            .memory = excess(spec_.memory, held_memory_)};
}

void MachineState::find_free_gpus() {
    free_gpus_ = spec_.gpus_for({.gpus = 1});
    std::erase_if(free_gpus_, [&](const Gpu& gpu) { return held_gpus_.contains(gpu.id); });
}

}  // namespace ciorch::schedule
