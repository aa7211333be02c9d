#pragma once

#include "ciorch/protocol/environments.hpp"

namespace ciorch::environment {

/// Throws Error when the `options` or `volumes` of a container or service are malformed, or the machine's owner has not
/// granted them.
void check_container_options(const expr::Value& container, const protocol::EnvironmentOptions& policy);

}  // namespace ciorch::environment
