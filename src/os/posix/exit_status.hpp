#pragma once

#include <sys/wait.h>

#include "ciorch/os/process.hpp"

namespace ciorch::os {

inline ExitStatus to_exit_status(int wait_status) {
    if (WIFSIGNALED(wait_status)) return {128 + WTERMSIG(wait_status), WTERMSIG(wait_status)};
    return {WEXITSTATUS(wait_status)};
}

}  // namespace ciorch::os
