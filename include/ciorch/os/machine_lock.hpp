#pragma once

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// A lock that all processes of this machine share, those in containers too, and that keeps out other machines that
/// have the file through a network. Gives no descriptor while one of those holds it. Makes the file. Throws Error.
Fd try_lock_for_machine(const Path& file);

}  // namespace ciorch::os
