#pragma once

#include "ciorch/agent/launcher.hpp"
#include "ciorch/net/client.hpp"
#include "ciorch/protocol/fleet.hpp"

namespace ciorch::agent {

struct FleetOptions {
    /// With the agent's token among its headers.
    net::ClientOptions server;
    /// Its name, its machine, and whether it runs once.
    protocol::Hello hello;
    Path buffer_folder;
    /// Set for one that a pool has started. An interrupt then ends its job at once, which makes that a lost one.
    struct Pooled {
        /// How long it waits for a server that is away: with no job, and with one.
        Duration idle_offline_limit = std::chrono::minutes(5);
        Duration offline_limit = std::chrono::hours(1);
    };
    std::optional<Pooled> pooled;
};

/// Runs a server's jobs until it has drained, which the first interrupt asks for, or until the second, which ends its
/// jobs too. Throws Error when the server will not have it.
void work_for_server(Launcher& launcher, FleetOptions fleet);

}  // namespace ciorch::agent
