#pragma once

#include "core.hpp"

namespace ciorch::server {

/// Removes what is older than the settings allow, and the mirrors that nothing needs. Throws Error.
void apply_retention(const Core& core);

}  // namespace ciorch::server
