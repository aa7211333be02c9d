#pragma once

#include <string>

namespace ciorch::os {

/// As its maker names it, or else the architecture.
std::string cpu_model();

}  // namespace ciorch::os
