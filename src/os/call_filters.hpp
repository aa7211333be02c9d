#pragma once

// Filters of system calls, for this process and all that it starts. It needs CAP_SYS_ADMIN in its user namespace, and
// programs with the set-user-id bit go on working. All of it throws Error.

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

/// The calls that change a process's ids or a file's owner succeed and do nothing.
void fake_changes_of_ids();

/// Each connect(), and each sendto() with an address, waits for an answer on the descriptor that this returns.
Fd intercept_connections();

}  // namespace ciorch::os
