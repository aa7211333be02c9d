#pragma once

// What a base calls `ciorch inside` for. Each returns the exit code, and throws Error.

#include "ciorch/base/text.hpp"

namespace ciorch::agent {

/// Makes a program of the catalogue ready to run in this job.
int provide_tool(const std::string& program);

/// Installs from conda what the distribution's package of that name would have. It runs as root.
int provide_package(const std::string& package);

/// sudo, for a base that has one user only.
int emulate_sudo(const Strings& arguments);

}  // namespace ciorch::agent
