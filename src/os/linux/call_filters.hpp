#pragma once

// Filters of system calls, for this process and all that it starts. It needs CAP_SYS_ADMIN in its user namespace, and
// programs with the set-user-id bit go on working. All of it throws Error.

#include <linux/filter.h>

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

/// The calls that change a process's ids or a file's owner succeed and do nothing.
void fake_changes_of_ids();

using CallFilter = std::vector<sock_filter>;
/// For each connect(), and each sendto() with an address. It is made once, also for forked copies of this process.
const CallFilter& connection_filter();
/// The filter's calls wait for an answer on the descriptor that this returns.
Fd intercept(const CallFilter& filter);

}  // namespace ciorch::os
