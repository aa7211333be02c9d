#pragma once

// The files of `serve --config` and `agent --config`. All of it throws Error, naming the file and the key.

#include "ciorch/base/log.hpp"
#include "ciorch/server/settings.hpp"

#include "../commands.hpp"

namespace ciorch::cli {

struct AgentSettings {
    /// Empty for the machine's.
    std::string name;
    Strings labels;
    settings::MachineOptions machine = settings::defaults().machine;
    /// For how long it keeps sources, actions, conda environments and images that no job asks for.
    double keep_days = 30;
    /// As for covers_repository().
    Strings repositories;
    /// How many bytes it keeps of what it has fetched from a bucket.
    std::uint64_t download_cache = std::uint64_t{20} << 30U;
    /// How many bytes it keeps of the jobs that may be resumed. A pool's agent keeps none.
    std::uint64_t failed_space = 0;
};
BOOST_DESCRIBE_STRUCT(AgentSettings, (), (name, labels, machine, keep_days, repositories, download_cache, failed_space))

struct ServerConfig {
    server::Settings server;
    log::Options log;
    /// Unset for no built-in agent.
    std::optional<AgentSettings> agent = AgentSettings();
    /// Those with passwords that the file names, which no job is to see.
    Strings private_files;
    /// How long the built-in agent's jobs may go on after SIGTERM.
    Duration shutdown_timeout = std::chrono::seconds(30);
};

struct AgentConfig {
    ServerOptions server;
    AgentSettings agent;
    log::Options log;
};

/// The flags go over the options.
void start_log(log::Options options, const LogFlags& flags);

class ConfigSection;
/// The keys of an agent that say what its jobs run in and with, which a pool has too.
void read_job_settings(ConfigSection& section, AgentSettings& agent);

/// An empty `file` gives the defaults. An agent's keys go over the machine's files.
ServerConfig read_server_config(const Path& file);
AgentConfig read_agent_config(const Path& file);

}  // namespace ciorch::cli
