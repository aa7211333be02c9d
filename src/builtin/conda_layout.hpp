#pragma once

// Where conda puts things on this system.

#include "ciorch/base/path.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::builtin {

/// Conda's name for this system on an architecture, such as `linux-64`.
std::string conda_platform(std::string_view architecture);
/// Whether a selector such as `unix` or `win` takes this system.
bool selects_this_system(std::string_view selector);

/// The folders that activation puts on the PATH, in order, spelled for it.
Strings program_folders(const Path& prefix);
/// Where an environment has that program, if it has it.
Path program_in(const Path& prefix, const std::string& name);

}  // namespace ciorch::builtin
