#pragma once

#include <optional>

#include "ciorch/protocol/messages.hpp"

namespace ciorch::pool {

/// With Docker's defaults.
struct HealthCheck {
    /// For /bin/sh; empty for no check.
    std::string command;
    Duration interval = std::chrono::seconds(30);
    Duration timeout = std::chrono::seconds(30);
    Duration start_period{};
    Duration start_interval = std::chrono::seconds(5);
    std::uint64_t retries = 3;
};

/// A job's `container`, or one of its `services`, as far as a pod can have it.
struct PodContainer {
    /// Of a service, as the workflow spells it.
    std::string name;
    /// Empty for a job with no container.
    std::string image;
    /// That of the job's container lacks `container.env`, which the agent evaluates.
    StringMap env;
    std::optional<std::uint64_t> user;
    std::optional<std::uint64_t> group;
    std::uint64_t shared_memory = 0;
    std::string entrypoint;
    Strings arguments;
    HealthCheck health;
    /// That it listens on, each with any protocol behind a `/`.
    Strings ports;
};

struct PodContainers {
    PodContainer job;
    std::vector<PodContainer> services;
};

/// Throws Error for what a pod cannot honour.
PodContainers containers_for_pod(const protocol::Assignment& assignment);

}  // namespace ciorch::pool
