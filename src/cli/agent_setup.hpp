#pragma once

#include "ciorch/environment/settings.hpp"

#include "config.hpp"

namespace ciorch::cli {

/// Lays the flags over the settings, hides the `private_files` that exist from jobs, and checks the whole. Throws
/// Error.
void complete_agent_settings(AgentSettings& settings, const AgentFlags& flags, const Strings& private_files);

/// As prepare_host(), but jobs run with no sandbox only when the settings say so.
environment::HostSettings prepare_agent_host(const store::Home& home, const AgentSettings& settings);

}  // namespace ciorch::cli
