#pragma once

#include <cstdint>
#include <string>

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

/// Limits on all that spawn() starts while this lives, and on their descendants together. It is for systems other than
/// Linux, which has MemoryGroup. Have one at a time.
class TreeLimits {
public:
    /// 0 stands for no limit. Throws Error where this system cannot enforce them.
    TreeLimits(std::uint64_t memory_bytes, std::uint64_t processes);
    TreeLimits(const TreeLimits&) = delete;
    TreeLimits& operator=(const TreeLimits&) = delete;
    ~TreeLimits();

    struct Refusals {
        bool memory = false;
        bool process = false;
    };
    /// What the system has refused so far to hold the limits. Call it once.
    Refusals refusals() const;

private:
    Fd job_;
    Fd notices_;
};

}  // namespace ciorch::os
