#pragma once

#include "ciorch/environment/container_engine.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::environment {

/// Waits until the service's health check passes, if it has one. Returns the host's port for each that it publishes.
/// Throws Error, after printing the service's log.
expr::Object await_service(const ContainerEngine& engine, const std::string& name, const std::string& id);

}  // namespace ciorch::environment
