#pragma once

#include "config.hpp"
#include "config_section.hpp"

namespace ciorch::cli {

/// What a pool tells its agents, as JSON in CIORCH_POOL_AGENT. The member names are a part of the agent protocol.
struct PoolAgentSettings {
    AgentSettings agent;
    /// Its state folder; empty for one of its user in the node's temporary folder.
    std::string home;
    /// PEM, to trust for the server.
    std::string certificates;
    /// Whether its server is a `ciorch run`, which does not come back once it is gone.
    bool serves_local_run = false;
};
BOOST_DESCRIBE_STRUCT(PoolAgentSettings, (), (agent, home, certificates, serves_local_run))

/// The key `pools`. Throws Error.
std::vector<pool::Settings> read_pools(ConfigSection& top);
/// The keys that only a pool with that driver has. Throws Error.
pool::KubernetesSettings read_kubernetes(ConfigSection& section);

/// Its nodes may share this machine's disks, and then their jobs must see neither its state nor these files.
void hide_from_jobs(pool::Settings& settings, const store::Home& home, const Strings& private_files);

/// What the pool of `ciorch run --pool` says about its jobs, for the run's settings to go over. Throws Error.
settings::MachineOptions options_of_pool(const PoolChoice& choice);
/// That pool under the run's settings. Its nodes may have this machine's `secret_files`. Throws Error.
pool::Settings pool_for_run(const settings::MachineOptions& options, const Strings& secret_files);

}  // namespace ciorch::cli
