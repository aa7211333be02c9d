#pragma once

#include "ciorch/protocol/environments.hpp"

namespace ciorch::runner {

/// What may have failed a step, going by the disk, its `script` and its last `output`, with the ways out; else empty.
std::string failure_hint(const protocol::JobLayout& layout, const StringMap& variables, std::string_view script,
                         std::string_view output);

}  // namespace ciorch::runner
