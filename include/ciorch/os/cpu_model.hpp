#pragma once

#include <string>

namespace ciorch::os {

/// The processor's model name, or else the architecture.
std::string cpu_model();

}  // namespace ciorch::os
