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
void check_machine_options(const settings::MachineOptions& options);

/// Hides those of them that are files from jobs.
void hide_files(const Strings& files, protocol::EnvironmentOptions& options);

/// How prepare_host() begins its refusal, which a pool's agent passes on to its run.
constexpr std::string_view no_sandbox = "no sandbox can be made";
/// Makes the folders and tries a sandbox. Where none can be made, `auto` asks a user who is at a terminal; after a yes
/// the result's isolation is `host`.
environment::HostSettings prepare_host(const store::Home& home, const protocol::EnvironmentOptions& options);

/// Once prepare_host() has settled the isolation. Its memory nodes are looked at only when it `needs_nodes`, since that
/// takes a while.
schedule::Machine describe_machine(const settings::MachineOptions& options, bool needs_nodes);

}  // namespace ciorch::cli
