#pragma once

#include <string>
#include <vector>

#include "ciorch/os/linux/sandbox.hpp"

namespace ciorch::environment {

/// An option that shows the host's `source` at `target`.
std::string bind_option(const Path& source, const Path& target, bool is_writable);

/// This very program with the host's own loader and libraries, and how any system that has those mounts starts it.
std::vector<os::Mount> program_mounts();
Strings mounted_program_command();

/// Lets any image run this very program.
struct MountedProgram {
    /// `ciorch inside ARGUMENTS`
    explicit MountedProgram(const Strings& arguments);

    /// Go before the image's name, and `command` after it.
    Strings options;
    Strings command;
};

/// The last arguments of `create` or `run`, for `ciorch inside ARGUMENTS` in `image` with `mounts`.
Strings mounted_program_arguments(const std::vector<os::Mount>& mounts, const std::string& image,
                                  const Strings& arguments);

}  // namespace ciorch::environment
