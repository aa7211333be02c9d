#include "config.hpp"

#include "ciorch/settings/files.hpp"

#include "pool_config.hpp"

namespace ciorch::cli {
namespace {

void read_agent(ConfigSection& section, AgentSettings& agent) {
    section.read("name", agent.name);
    section.read("labels", agent.labels);
    section.read_settings(settings::Scope::machine, agent.machine);
    read_job_settings(section, agent);
}

template <class Enum>
void read_choice(ConfigSection& section, const std::string& key, const Strings& choices, Enum& choice) {
    const std::string word = section.scalar(key).value_or("");
    if (word.empty() || boost::describe::enum_from_string(word.c_str(), choice)) return;
    section.refuse(key, fmt::format("unknown value '{}'{}", printable(word), suggest(word, choices)));
}

void read_log(ConfigSection& top, log::Options& options) {
    top.read_section("log", [&](ConfigSection& section) {
        read_choice(section, "level", LogFlags::levels, options.level);
        read_choice(section, "format", LogFlags::formats, options.format);
    });
}

}  // namespace

void start_log(log::Options options, const LogFlags& flags) {
    boost::describe::enum_from_string(flags.level.c_str(), options.level);
    boost::describe::enum_from_string(flags.format.c_str(), options.format);
    log::start(options);
}

void read_job_settings(ConfigSection& section, AgentSettings& agent) {
    section.read_settings(settings::Scope::job, agent.machine);
    section.read_days("keep", agent.keep_days);
}

ServerConfig read_server_config(const Path& file) {
    ServerConfig config;
    server::Settings& settings = config.server;
    ConfigSection top(file);
    top.read("listen", settings.listen);
    top.read_url("public-url", settings.public_url);
    top.read_url("actions-url", settings.runs.actions_url);
    settings.secret_key_file = top.path("secret-key-file");
    top.read_section("tls", [&](ConfigSection& tls) {
        settings.http.certificate = tls.path("certificate");
        settings.http.key = tls.path("key");
        if (settings.http.certificate.empty() != settings.http.key.empty())
            tls.refuse("certificate", "it and tls.key go together");
    });
    top.read_section("timeouts", [&](ConfigSection& timeouts) {
        timeouts.read("agent", settings.agent_timeout);
        timeouts.read("queue", *settings.wait_limits.for_machine);
        timeouts.read("blocking", *settings.wait_limits.for_blocking);
        timeouts.read("approval", settings.wait_limits.for_approval);
        timeouts.read("shutdown", config.shutdown_timeout);
        timeouts.read("header", settings.http.header_time);
        timeouts.read("silence", settings.http.socket_silence);
    });
    top.read_section("limits", [&](ConfigSection& limits) {
        limits.read_count("connections", settings.http.most_connections);
        limits.read_size("log", settings.runs.log_cap);
        limits.read_size("artifacts", settings.runs.artifact_cap);
        limits.read_size("cache", settings.runs.cache_limits.size);
        limits.read_size("tree", settings.tree_cap);
    });
    top.read_section("retention", [&](ConfigSection& retention) {
        retention.read("runs", settings.run_retention);
        retention.read("deliveries", settings.delivery_retention);
        retention.read_days("caches", settings.runs.cache_limits.idle_days);
    });
    read_log(top, config.log);
    settings.pools = read_pools(top);
    if (top.is_off("agent")) {
        config.agent.reset();
    } else {
        config.agent->machine = settings::read_machine_files().machine;
        top.read_section("agent", [&](ConfigSection& agent) { read_agent(agent, *config.agent); });
    }
    top.finish();
    return config;
}

AgentConfig read_agent_config(const Path& file) {
    AgentConfig config;
    ConfigSection top(file);
    top.read_url("server", config.server.url);
    config.server.token_file = top.path("token-file");
    config.server.ca_file = top.path("ca-file");
    read_log(top, config.log);
    config.agent.machine = settings::read_machine_files().machine;
    read_agent(top, config.agent);
    top.finish();
    return config;
}

}  // namespace ciorch::cli
