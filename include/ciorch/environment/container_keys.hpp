#pragma once

// What a job's `container` and `services` say, whichever engine is to run them. All of it throws Error.

#include "ciorch/environment/containers.hpp"
#include "ciorch/protocol/environments.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::environment {

/// `scope` must have the job's `env`.
ContainerNeeds evaluate_containers(const protocol::Assignment& assignment, const expr::Scope& scope);

/// Without `docker://`.
std::string image_of(const expr::Value& container);

struct ContainerOption {
    /// Such as `--env` or `-e`.
    std::string name;
    std::string value;
    /// As it was written.
    Strings words;

    bool asks_for_gpus() const { return name == "--gpus" || (name == "--device" && value.contains("nvidia")); }
    /// Throws Error for one that the machine does not allow.
    void check(const protocol::EnvironmentOptions& policy) const;
};

/// Its `options`, and then its `volumes` as `--volume`.
std::vector<ContainerOption> list_options(const expr::Value& container);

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
