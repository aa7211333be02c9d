#pragma once

#include "ciorch/os/process.hpp"
#include "ciorch/pool/backend.hpp"

namespace ciorch::pool {

std::unique_ptr<PoolBackend> make_backend(const SlurmSettings& settings, const Identity& identity);
std::unique_ptr<PoolBackend> make_backend(const CommandSettings& settings, const Identity& identity);
std::unique_ptr<PoolBackend> make_backend(const KubernetesSettings& settings, const Identity& identity);

/// This process's environment, without ciorch's own variables.
StringMap backend_variables();

/// Runs a command of a backend. Throws Outage when it takes too long, and Error when it does not start.
os::Captured run_backend_command(const os::Command& command, std::string_view input = {});

/// What the program has `said`, or else how it has ended.
std::string describe_failure(std::string_view program, const os::ExitStatus& status, const std::string& said);

/// Whether a backend's message has any of these.
bool contains_any(std::string_view message, std::initializer_list<std::string_view> signs);

}  // namespace ciorch::pool
