#pragma once

#include <string>
#include <string_view>

#include "ciorch/agent/launcher.hpp"

namespace ciorch::agent {

// The Launcher first sends its process the LauncherSettings as JSON. Each later message is the number of a supervisor.
// With a socket it asks to start that supervisor, and without one to kill it.

constexpr std::string_view launcher_is_gone = "the agent's launcher process is gone";

/// `ciorch inside ROLE`, with this process's variables but for its token.
os::Command inside_command(Strings program, const std::string& role);
/// Throws Error unless the file that `program` starts still has that time. A JobChannel needs one build on both ends.
void require_same_build(const Strings& program, Timestamp modified_at);

/// `ciorch inside launcher`
void run_launcher(const StorageResolver& resolve);
/// `ciorch inside supervisor`, for a launcher that does not fork.
void run_supervisor(const StorageResolver& resolve);

}  // namespace ciorch::agent
