#pragma once

#include "ciorch/expr/value.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::builtin {

/// The `hashFiles` function. Throws Error.
std::string hash_files(const expr::Array& arguments, const Path& workspace, const Path& home);

}  // namespace ciorch::builtin
