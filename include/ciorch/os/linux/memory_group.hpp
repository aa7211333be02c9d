#pragma once

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// A cgroup, of version 1 or 2, that limits the memory of its processes and gives them no swap. It goes with this
/// object, once they have ended.
class MemoryGroup {
public:
    /// Throws Error where this user cannot have one.
    explicit MemoryGroup(std::uint64_t bytes);
    MemoryGroup(const MemoryGroup&) = delete;
    MemoryGroup& operator=(const MemoryGroup&) = delete;
    ~MemoryGroup() { remove(folder_); }

    const Path& folder() const { return folder_; }
    /// Adds the process, and so all children that it starts from now on. Throws Error.
    void add(Pid pid) const;
    /// Whether the kernel has killed a process to hold the limit.
    bool has_killed() const;
    /// The same for the container that this process is in.
    static bool container_has_killed();

    static void remove(const Path& folder) noexcept;

private:
    Path folder_;
};

}  // namespace ciorch::os
