#pragma once

#include "ciorch/environment/container_keys.hpp"

namespace ciorch::environment {

/// The `options` and `volumes` of a container or service.
struct ContainerOptions {
    /// Throws Error for what the machine's owner denies. The names of volumes get `job` before them, unless the
    /// engine's own are granted.
    static ContainerOptions read(const expr::Value& container, const protocol::EnvironmentOptions& policy,
                                 const std::string& job = {});

    /// For the engine, without those that would give it GPUs.
    Strings words;
    bool asks_for_gpus = false;
    bool sets_network = false;
};

}  // namespace ciorch::environment
