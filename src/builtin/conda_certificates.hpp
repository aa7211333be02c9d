#pragma once

// Conda's packages bring a list of public certificate authorities, and so miss the machine's private ones.

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// Extends the list that the environment's OpenSSL, curl, Python and mamba read.
void add_machines_certificates(const Invocation& call, const Path& prefix);

/// The line for the .condarc of the job's own installation at `root`, which the user's files and variables go over.
/// Empty when the machine has no certificates, or a setting of its own that this line would go over.
std::string certificates_setting(const Invocation& call, const Path& root);

}  // namespace ciorch::builtin
