#include "ciorch/os/linux/memory_group.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include "ciorch/os/platform.hpp"

namespace ciorch::os {
namespace {

/// In a delegated group of version 2, where its processes are put.
constexpr const char* own_leaf = "ciorch-itself";

struct OwnGroup {
    Path folder;
    bool is_unified = false;
};

OwnGroup own_group() {
    const Path root = "/sys/fs/cgroup";
    OwnGroup group;
    for (const auto& line : nonblank_lines(read_file("/proc/self/cgroup").value_or(""))) {
        const Strings fields = split(line, ':');
        const Path own = Path(line.substr(line.find(':', line.find(':') + 1) + 1)).relative_path();
        // A container may have its own group mounted in the place of the root.
        if (contains(split(fields.at(1), ','), "memory"))
            return {is_folder(root / "memory" / own) ? root / "memory" / own : root / "memory"};
        if (fields.at(1).empty()) group = {is_folder(root / own) ? root / own : root, true};
    }
    return group;
}

bool may_write(const Path& folder) {
    return access(folder.c_str(), W_OK) == 0;
}

bool lists_memory(const Path& file) {
    return has_word(read_file(file).value_or(""), "memory");
}

/// As systemd does for `Delegate=yes`. Since version 251 it marks the group, which tells it for root too.
bool is_delegated(const Path& group) {
    const bool is_marked = getxattr(group.c_str(), "user.delegate", nullptr, 0) > 0;
    return may_write(group) && (is_marked || !may_write(group.parent_path())) &&
           lists_memory(group / "cgroup.controllers");
}

/// Version 2 limits only the children of a group that has no processes itself.
void make_room_in(const Path& group) {
    make_new_folder(group / own_leaf);
    // A process may end, or start another, meanwhile.
    constexpr int most_rounds = 20;
    for (int round = 1; !lists_memory(group / "cgroup.subtree_control"); ++round) {
        try {
            for (const auto& pid : nonblank_lines(read_file(group / "cgroup.procs").value_or("")))
                write_file(group / own_leaf / "cgroup.procs", pid);
            write_file(group / "cgroup.subtree_control", "+memory");
        } catch (const Error&) {
            if (round == most_rounds) throw;
        }
    }
}

Path find_parent_group() {
    const auto [own, is_unified] = own_group();
    if (!is_unified && !own.empty()) return own;
    const Path home = own.filename() == own_leaf ? own.parent_path() : own;
    if (is_delegated(home)) make_room_in(home);
    // Or else beside this one, as in a user's own session of systemd.
    for (const Path& folder : {home, home.parent_path()}) {
        if (lists_memory(folder / "cgroup.subtree_control") && may_write(folder)) return folder;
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
    return counts_memory_kill(own_group().folder);
}

void MemoryGroup::remove(const Path& folder) noexcept {
    rmdir(folder.c_str());
}

}  // namespace ciorch::os
