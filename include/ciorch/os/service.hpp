#pragma once

#include "ciorch/os/process.hpp"

namespace ciorch::os {

/// Makes `argv` a Windows service that starts with the machine and again after a failure, and starts it. It runs as the
/// account `NT SERVICE\NAME`, which has no password. Throws Error.
void install_service(const std::string& name, const Strings& argv);

/// Runs `command` for Windows' service manager, which has started this process, and appends its outputs to `log`. A
/// request to stop reaches it as Ctrl-C. The service fails if it does. Throws Error where there is no such manager, or
/// it has not started this process.
void run_as_service(const Command& command, const Path& log);

}  // namespace ciorch::os
