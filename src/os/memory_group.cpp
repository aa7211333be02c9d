#include "ciorch/os/memory_group.hpp"

#include <unistd.h>

#include "ciorch/os/system.hpp"

namespace ciorch::os {
namespace {

/// Version 2 limits only the children of a group without processes, so there the new group is beside this one.
Path find_parent_group() {
    const Path root = "/sys/fs/cgroup";
    Path unified;
    for (const auto& line : nonblank_lines(read_file("/proc/self/cgroup").value_or(""))) {
        const Strings fields = split(line, ':');
        const Path own = Path(line.substr(line.find(':', line.find(':') + 1) + 1)).relative_path();
        if (contains(split(fields.at(1), ','), "memory"))
            return is_folder(root / "memory" / own) ? root / "memory" / own : root / "memory";
        if (fields.at(1).empty()) unified = root / own;
    }
    for (const Path& folder : {unified, unified.parent_path()}) {
        if (read_file(folder / "cgroup.subtree_control").value_or("").contains("memory")) return folder;
    }
    throw Error("no cgroup with the memory controller is delegated to this user");
}

bool counts_memory_kill(const Path& group) {
    for (const char* name : {"memory.events", "memory.oom_control"}) {
        for (const auto& line : nonblank_lines(read_file(group / name).value_or(""))) {
            if (line.starts_with("oom_kill ")) return line != "oom_kill 0";
        }
    }
    return false;
}

}  // namespace

MemoryGroup::MemoryGroup(std::uint64_t bytes) : folder_(find_parent_group() / ("ciorch-" + random_hex(8))) {
    make_new_folder(folder_);
    try {
        const bool is_unified = os::exists(folder_ / "memory.max");
        write_file(folder_ / (is_unified ? "memory.max" : "memory.limit_in_bytes"), std::to_string(bytes));
        if (const Path swap = folder_ / (is_unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes");
            os::exists(swap)) {
            write_file(swap, std::to_string(is_unified ? 0 : bytes));
        }
    } catch (const Error&) {
        remove(folder_);
        throw;
    }
}

void MemoryGroup::add(Pid pid) const {
    write_file(folder_ / "cgroup.procs", std::to_string(pid));
}

bool MemoryGroup::has_killed() const {
    return counts_memory_kill(folder_);
}

bool MemoryGroup::container_has_killed() {
    return counts_memory_kill("/sys/fs/cgroup") || counts_memory_kill("/sys/fs/cgroup/memory");
}

void MemoryGroup::remove(const Path& folder) noexcept {
    rmdir(folder.c_str());
}

}  // namespace ciorch::os
