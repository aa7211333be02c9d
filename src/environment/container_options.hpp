#pragma once

#include "ciorch/protocol/environments.hpp"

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

/// One entry of `ports`: `[[ADDRESS:]HOST:]CONTAINER[/PROTOCOL]`.
struct PublishedPort {
    explicit PublishedPort(const std::string& text);

    /// The same with the host's port left to the engine.
    std::string on_any_port() const;

    std::string address;
    std::string host;
    std::string container;
};

}  // namespace ciorch::environment
