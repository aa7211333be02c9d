#pragma once

#include "ciorch/protocol/environments.hpp"

namespace ciorch::runner {

/// The ways out, when a failed step's `script` and last `output` suggest that the sandbox was in its way; else empty.
std::string sandbox_hint(const protocol::Site& site, const StringMap& variables, std::string_view script,
                         std::string_view output);

}  // namespace ciorch::runner
