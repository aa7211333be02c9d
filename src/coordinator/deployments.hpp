#pragma once

#include "ciorch/coordinator/launch.hpp"

namespace ciorch::coordinator {

/// Null for no environment, and for one that the server was not told of.
const Deployment* find_deployment(const Launch& launch, const std::string& environment);
/// Why the run may not use the environment; empty when it may.
std::string deployment_refusal(const Launch& launch, const std::string& environment);

}  // namespace ciorch::coordinator
