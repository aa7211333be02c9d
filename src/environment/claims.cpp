#include "ciorch/environment/claims.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/environment/gpus.hpp"
#include "ciorch/os/topology.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::environment {
namespace {

using os::LockMode;

std::string lock_name_of(const std::string& gpu_id) {
    return "gpu-" + to_hex(gpu_id.substr(0, 100));
}

struct FreeCore {
    const os::Core* core;
    os::FileLock lock;
};

/// The indices of enough of them that are `eligible`, or none.
std::vector<std::size_t> pick_cores(const std::vector<FreeCore>& free, std::size_t cpus,
                                    const std::function<bool(const os::Core&)>& is_eligible) {
    std::vector<std::size_t> picked;
    std::size_t count = 0;
    for (std::size_t i = 0; i < free.size() && count < cpus; ++i) {
        if (!is_eligible(*free[i].core)) continue;
        picked.push_back(i);
        count += free[i].core->cpus.size();
    }
    return count < cpus ? std::vector<std::size_t>() : picked;
}

std::vector<std::size_t> choose_cores(const std::vector<os::Core>& all, const std::vector<FreeCore>& free,
                                      const Resources& wanted) {
    std::map<std::optional<unsigned>, std::size_t> node_sizes;
    for (const os::Core& core : all) node_sizes[core.node] += core.cpus.size();
    for (const auto& entry : node_sizes) {
        auto picked = pick_cores(free, wanted.cpus == 0 ? entry.second : wanted.cpus,
                                 [&](const os::Core& core) { return core.node == entry.first; });
        if (!picked.empty()) return picked;
    }
    if (wanted.numa) return {};
    return pick_cores(free, wanted.cpus, [](const os::Core&) { return true; });
}

}  // namespace

/// Each lock is a folder, which any user may lock whoever made it.
os::FileLock Claims::try_to_lock(const std::string& name, LockMode mode) const {
    const Path path = locks_ / name;
    if (os::FileLock lock = os::try_lock(path, mode)) return lock;

    try {
        for (const Path& folder : {locks_, path}) {
            if (os::make_new_folder(folder)) os::open_to_all(folder);
        }
    } catch (const Error& error) {
        throw os::MachineError("{}; set CIORCH_LOCKS to a folder that all who run ciorch here may write to",
                               error.what());
    }
    return os::try_lock(path, mode);
}

os::FileLock Claims::await_lock(const std::string& name, LockMode mode, const std::string& what) const {
    while (true) {
        if (os::FileLock lock = try_to_lock(name, mode)) return lock;
        wait_(what);
    }
}

void Claims::take_machine(bool is_exclusive) {
    const LockMode mode = is_exclusive ? LockMode::exclusive : LockMode::shared;
    const std::string what = is_exclusive ? "the machine to be idle" : "an exclusive job to end";
    const os::FileLock turn = await_lock("machine.turn", mode, what);
    held_.push_back(await_lock("machine", mode, what));
}

void Claims::take_network() {
    held_.push_back(await_lock("network", LockMode::exclusive, "the machine's network"));
}

std::vector<Gpu> Claims::take_gpus(const std::vector<Gpu>& candidates, std::size_t count,
                                   const std::function<void(int)>& on_lock) {
    if (count == 0) return {};
    const std::string what = count == 1 ? "a GPU" : fmt::format("{} GPUs", count);
    Strings ids = ids_of(candidates);
    std::ranges::sort(ids);
    std::vector<os::FileLock> turns;
    for (const auto& id : ids) turns.push_back(await_lock(lock_name_of(id) + ".turn", LockMode::exclusive, what));
    std::vector<Gpu> taken;
    while (true) {
        for (const Gpu& gpu : candidates) {
            os::FileLock lock = contains(ids_of(taken), gpu.id) ? os::FileLock() : try_to_lock(lock_name_of(gpu.id));
            if (!lock) continue;
            on_lock(held_.emplace_back(std::move(lock)).get());
            taken.push_back(gpu);
            if (taken.size() == count) return taken;
        }
        wait_(what);
    }
}

Pinning Claims::take_cores(const Resources& wanted) {
    if (wanted.cpus == 0 && !wanted.numa) return {};
    const std::string what = wanted.cpus == 0 ? "a memory node" : fmt::format("{} of the CPUs", wanted.cpus);
    const std::vector<os::Core> cores = os::usable_cores();
    const os::FileLock turn = await_lock("cores.turn", LockMode::exclusive, what);
    while (true) {
        std::vector<FreeCore> free;
        for (const os::Core& core : cores) {
            if (os::FileLock lock = try_to_lock(fmt::format("core-{}", core.cpus.front())))
                free.push_back({&core, std::move(lock)});
        }
        Pinning pinning;
        for (const std::size_t index : choose_cores(cores, free, wanted)) {
            std::ranges::copy(free[index].core->cpus, std::back_inserter(pinning.cpus));
            if (wanted.numa) pinning.node = free[index].core->node;
            held_.push_back(std::move(free[index].lock));
        }
        if (!pinning.cpus.empty()) {
            if (wanted.cpus > 0) pinning.cpus.resize(wanted.cpus);
            return pinning;
        }
        if (free.size() == cores.size()) throw Error("this machine no longer has {}", what);
        free.clear();
        wait_(what);
    }
}

void Claims::take_ports(Strings ports) {
    std::ranges::sort(ports);
    for (const auto& port : ports) {
        if (contains(ports_, port)) continue;
        held_.push_back(await_lock("port-" + port, LockMode::exclusive, "port " + port));
        ports_.push_back(port);
    }
}

bool Claims::is_port_taken(const Path& locks, const std::string& port) {
    const Path path = locks / ("port-" + port);
    return os::exists(path) && !os::try_lock(path, LockMode::shared);
}

void Claims::release() {
    for (os::FileLock& lock : held_) lock.release();
    held_.clear();
}

}  // namespace ciorch::environment
