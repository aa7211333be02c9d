#pragma once

// Unix sockets at paths of any length. All of it throws Error.

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// Whoever can reach the path may connect.
Fd listen_at(const Path& path);
Fd connect_to(const Path& path);
/// For any socket. Gives no descriptor when the client has given up, and sets `errno` to EAGAIN when none waits.
Fd accept_from(int listener);

}  // namespace ciorch::os
