#pragma once

#include "ciorch/environment/settings.hpp"
#include "ciorch/schedule/machine.hpp"

#include "../settings/config.hpp"

namespace ciorch::cli {

/// Lays the flags over the settings, hides the `private_files` that exist from jobs, and checks the whole. Throws
/// Error.
void complete_agent_settings(AgentSettings& settings, const AgentFlags& flags, const Strings& private_files);

/// As prepare_host(), but it never asks.
environment::HostSettings prepare_agent_host(const store::Home& home, const AgentSettings& settings);

schedule::Machine describe_offer(const AgentSettings& settings, const environment::HostSettings& host);
/// Returns when to do so again.
Duration remove_idle_files(const store::Home& home, double days);

/// `description` is what CIORCH_POOL_AGENT holds.
int run_pool_agent(const AgentOptions& options, const std::string& description);

}  // namespace ciorch::cli
