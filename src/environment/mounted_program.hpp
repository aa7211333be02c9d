#pragma once

#include <string>
#include <vector>

#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::environment {

/// As Docker, Podman and Apptainer all take it.
std::string bind_option(const os::Mount& mount);

/// This very program with the host's own loader and libraries, and how any system that has those mounts starts it.
std::vector<os::Mount> program_mounts();
Strings mounted_program_command();

/// The last arguments of `create` or `run`, for `ciorch inside ARGUMENTS` in `image` with `mounts`.
Strings mounted_program_arguments(const std::vector<os::Mount>& mounts, const std::string& image,
                                  const Strings& arguments);

}  // namespace ciorch::environment
