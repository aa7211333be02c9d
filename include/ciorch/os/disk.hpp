#pragma once

#include <string>

#include "ciorch/base/path.hpp"

namespace ciorch::os {

/// What disk_problem() says of a file system that has too little room left for a job.
inline constexpr const char* full_disk = "has a full disk";

/// Why no job could work in `folder`, as a phrase to follow an agent's name, such as "has a full disk". Empty when one
/// could, or when that cannot be told. It takes one system call.
std::string disk_problem(const Path& folder);

}  // namespace ciorch::os
