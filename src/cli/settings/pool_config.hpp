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

/// Its nodes may share this machine's disks, and then their jobs must see neither its state nor these files.
void hide_from_jobs(pool::Settings& settings, const store::Home& home, const Strings& private_files);

/// The one that `ciorch run --pool` names, under the run's other options. `hidden_by_option` is what `--hide`
/// has added to them; the rest that they hide are this machine's secret files. Throws Error.
pool::Settings pool_for_run(const coordinator::MachineOptions& options, const Strings& hidden_by_option);

}  // namespace ciorch::cli
