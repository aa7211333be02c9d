#pragma once

// This folder is for a POSIX system other than Linux, and uses only what Linux has too, so that tests can run it there.
// These are the few things that it needs beyond that. src/os/macos has them, with rename_to_new(), real_path_of(),
// own_program_files(), distribution() and cpu_model().

#include <vector>

#include "ciorch/os/process.hpp"

namespace ciorch::os {

struct ProcessEntry {
    Pid pid = 0;
    Pid parent = 0;
};
/// Those of the whole machine that have not ended.
std::vector<ProcessEntry> list_processes();

}  // namespace ciorch::os
