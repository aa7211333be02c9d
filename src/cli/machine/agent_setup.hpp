#pragma once

#include "ciorch/agent/fleet_agent.hpp"
#include "ciorch/environment/settings.hpp"

#include "../settings/config.hpp"

namespace ciorch::cli {

/// Lays the flags over the settings, hides the `private_files` that exist from jobs, and checks the whole. Throws
/// Error.
void complete_agent_settings(AgentSettings& settings, const AgentFlags& flags, const Strings& private_files);

/// As prepare_host(), but it never asks.
environment::HostSettings prepare_agent_host(const store::Home& home, const AgentSettings& settings);

/// Runs the server's jobs until the agent ends, and removes idle files meanwhile. It fills in those members of `fleet`
/// that the other arguments tell.
void join_fleet(const store::Home& home, environment::HostSettings host, const AgentSettings& settings,
                const ServerOptions& server, agent::FleetOptions fleet);

/// `description` is what CIORCH_POOL_AGENT holds.
void run_pool_agent(const AgentOptions& options, const std::string& description);

}  // namespace ciorch::cli
