#pragma once

// A resumed job keeps the bytecode that Python has cached for installed modules. Compiling pandas again takes a second.

#include "ciorch/os/files.hpp"

namespace ciorch::agent {

/// The module that a `.pyc` file in `__pycache__` was compiled from, if Python will check the one against the other.
std::optional<std::string> source_of_bytecode(const std::string& path);

}  // namespace ciorch::agent
