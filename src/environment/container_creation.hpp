#pragma once

// The calls to an engine whose answers need more than passing on. They throw Error, and write to the job's log.

#include "ciorch/environment/container_engine.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::environment {

/// That it answers, and is recent enough.
void check_engine(const ContainerEngine& engine);
/// Throws Error for a Docker command that would start a container without the GPUs of its `--gpus`.
void check_takes_gpus(const ContainerEngine& engine);
/// Waits while the engine has no addresses left.
void create_network(const ContainerEngine& engine, const std::string& name);
/// `arguments` start with `create`. Returns the container's id.
std::string create_container(const ContainerEngine& engine, const Strings& arguments);
/// Waits until the service's health check passes, if it has one. Returns the host's port for each that it publishes.
/// It prints the log of a service that fails.
expr::Object await_service(const ContainerEngine& engine, const std::string& name, const std::string& id);

}  // namespace ciorch::environment
