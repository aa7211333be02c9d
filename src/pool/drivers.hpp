#pragma once

#include "ciorch/os/process.hpp"
#include "ciorch/pool/driver.hpp"

namespace ciorch::pool {

std::unique_ptr<Driver> make_driver(const SlurmSettings& settings, const Identity& identity);
std::unique_ptr<Driver> make_driver(const CommandSettings& settings, const Identity& identity);
std::unique_ptr<Driver> make_driver(const KubernetesSettings& settings, const Identity& identity);

/// This process's, without ciorch's own.
StringMap engine_variables();

/// Runs a command of an engine with engine_variables(). Throws Outage when it takes too long, and Error when it does
/// not start.
os::Captured ask_engine(const Strings& argv, std::string_view input = {});

}  // namespace ciorch::pool
