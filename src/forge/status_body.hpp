#pragma once

#include "ciorch/forge/api.hpp"

namespace ciorch::forge {

/// The JSON that sets a commit status, within the forge's limits.
std::string status_body(Kind kind, const CommitStatus& status);

}  // namespace ciorch::forge
