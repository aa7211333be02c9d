#pragma once

#include <string>
#include <vector>

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

/// What another process can change in this one and its later children, such as limits, priority and CPUs, and which
/// files it has open under the lowest 128 descriptors, as they were when the object was made.
class ProcessState {
public:
    ProcessState();

    /// `new_fd` may have been opened since. Always false where the system does not tell.
    bool is_unchanged(int new_fd) const;

private:
    std::string describe(int ignored_fd) const;

    /// They stay open, since finding them in /proc costs more than reading them.
    std::vector<Fd> files_;
    std::string first_;
};

}  // namespace ciorch::os
