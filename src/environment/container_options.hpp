#pragma once

#include "ciorch/environment/container_keys.hpp"

namespace ciorch::environment {

/// The `options` and `volumes` of a container or service.
struct ContainerOptions {
    /// Throws Error for what the machine's owner denies.
    static ContainerOptions read(const expr::Value& container, const protocol::EnvironmentOptions& policy);

    /// For the engine, without those that would give it GPUs.
    Strings words;
    bool asks_for_gpus = false;
    bool sets_network = false;
};

}  // namespace ciorch::environment
