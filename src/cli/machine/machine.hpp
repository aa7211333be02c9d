#pragma once

// This machine, as the options of a command shape it. All of it throws Error.

#include "ciorch/coordinator/request.hpp"
#include "ciorch/environment/settings.hpp"
#include "ciorch/schedule/machine.hpp"
#include "ciorch/store/home.hpp"

namespace ciorch::cli {

environment::Folders folders_of(const store::Home& home);

/// As schedule::Machine has them.
workflow::Pairs parse_platforms(const Strings& platforms);
/// Refuses what is malformed.
void check_machine_options(const coordinator::MachineOptions& options);

/// Those that are given go over `options`.
void apply_machine_options(const coordinator::MachineOptions& given, coordinator::MachineOptions& options);

/// Makes the folders, and finds out whether jobs get a sandbox.
environment::HostSettings prepare_host(const store::Home& home, const protocol::EnvironmentOptions& options);

/// Its memory nodes are looked at only when it `needs_nodes`, since that takes a while.
schedule::Machine describe_machine(const coordinator::MachineOptions& options, bool needs_nodes);

}  // namespace ciorch::cli
