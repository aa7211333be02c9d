#include "ciorch/os/topology.hpp"

#include <array>
#include <cerrno>
#include <climits>

#include <hwloc.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ciorch/os/shared_library.hpp"

namespace ciorch::os {
namespace {

std::vector<Core> read_cores_with(const SharedLibrary& library, const cpu_set_t& allowed) {
    const auto object_at = library.find<decltype(hwloc_get_obj_by_depth)>("hwloc_get_obj_by_depth");
    const auto next_bit = library.find<decltype(hwloc_bitmap_next)>("hwloc_bitmap_next");
    hwloc_topology_t topology = nullptr;
    if (library.find<decltype(hwloc_topology_init)>("hwloc_topology_init")(&topology) != 0) return {};
    std::vector<Core> cores;
    if (library.find<decltype(hwloc_topology_load)>("hwloc_topology_load")(topology) == 0) {
        const int depth =
            library.find<decltype(hwloc_get_type_depth)>("hwloc_get_type_depth")(topology, HWLOC_OBJ_CORE);
        for (unsigned index = 0; const hwloc_obj* object = object_at(topology, depth, index); ++index) {
            Core core;
            for (int cpu = -1; (cpu = next_bit(object->cpuset, cpu)) >= 0;) {
                if (CPU_ISSET(cpu, &allowed)) core.cpus.push_back(cpu);
            }
            if (const int node = next_bit(object->nodeset, -1); node >= 0) core.node = node;
            if (!core.cpus.empty()) cores.push_back(std::move(core));
        }
    }
    library.find<decltype(hwloc_topology_destroy)>("hwloc_topology_destroy")(topology);
    return cores;
}

}  // namespace

std::vector<Core> usable_cores() {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const SharedLibrary library("libhwloc.so.15");
    std::vector<Core> cores = library ? read_cores_with(library, allowed) : std::vector<Core>();
    if (!cores.empty()) return cores;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &allowed)) cores.push_back({{cpu}});
    }
    return cores;
}

void pin(const std::vector<unsigned>& cpus, std::optional<unsigned> node) {
    cpu_set_t chosen{};
    for (const unsigned cpu : cpus) CPU_SET(cpu, &chosen);
    if (sched_setaffinity(0, sizeof chosen, &chosen) != 0)
        throw Error("cannot pin the job to its CPUs: {}", last_error());
    if (!node) return;
    constexpr unsigned word = sizeof(unsigned long) * CHAR_BIT;
    std::array<unsigned long, 16> nodes{};
    nodes.at(*node / word) = 1UL << (*node % word);
    // A kernel without NUMA has one node.
    if (syscall(SYS_set_mempolicy, MPOL_BIND, nodes.data(), nodes.size() * word) != 0 && errno != ENOSYS)
        throw Error("cannot bind the job to memory node {}: {}", *node, last_error());
}

}  // namespace ciorch::os
