#pragma once

#include "ciorch/base/text.hpp"

namespace ciorch::agent {

/// For a job that uses the machine's own programs with these variables: a hash that changes when packages are installed
/// there, or another version of Python is chosen.
std::string machine_fingerprint(const StringMap& variables);

}  // namespace ciorch::agent
