#include "ciorch/net/client.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/service.hpp"
#include "ciorch/store/record_file.hpp"

#include "../machine/agent_setup.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

AgentConfig configure(const AgentOptions& options, const store::Home& home) {
    if (!options.built_in.empty()) {
        auto settings = store::read_record<AgentSettings>(options.built_in);
        if (!settings) throw Error("cannot read {}", options.built_in);
        return {{"unix:" + home.socket().native()}, std::move(*settings)};
    }
    AgentConfig config = read_agent_config(options.config_file);
    ServerOptions& server = config.server;
    if (!options.server.url.empty()) server.url = options.server.url;
    if (!options.server.token_file.empty()) server.token_file = options.server.token_file;
    if (!options.server.ca_file.empty()) server.ca_file = options.server.ca_file;
    if (server.url.empty())
        throw Error("an agent needs its server: --server URL, CIORCH_SERVER, or 'server' in its --config");
    complete_agent_settings(config.agent, options.flags, {options.config_file, server.token_file});
    server.token = options.server.token;
    if (server.token_file.empty() && server.token.empty())
        throw Error(
            "an agent needs a token, in CIORCH_TOKEN or --token-file; 'ciorch token create --role agent' makes one");
    return config;
}

Strings agent_command(const Strings& arguments) {
    Strings argv = os::own_program_files().command;
    argv.emplace_back("agent");
    append(argv, arguments);
    return argv;
}

void install_agent_service(const AgentOptions& options) {
    const AgentFlags& flags = options.flags;
    if (options.once || !flags.name.empty() || !flags.labels.empty() || !flags.settings.empty())
        throw Error("a service has only its --config, so put other options and CIORCH_* settings in that file");
    const AgentConfig config = read_agent_config(options.config_file);
    if (config.server.url.empty() || config.server.token_file.empty() ||
        config.agent.machine.environments.isolation != "host")
        throw Error("for a service, {} needs 'server', 'token-file' and 'isolation: host'", options.config_file);
    os::install_service("ciorch-agent",
                        agent_command({"--service", "--config", system_spelling(os::canonical(options.config_file))}));
    print("The service ciorch-agent is installed and started.\n");
}

}  // namespace

void run_agent(const AgentOptions& given) {
    AgentOptions options = given;
    if (options.only_checks) {
        read_agent_config(options.config_file);
        return;
    }
    if (options.installs_service) {
        install_agent_service(options);
        return;
    }
    if (options.is_service) {
        const store::Home home = store::Home::locate();
        home.create();
        os::run_as_service({agent_command({"--config", options.config_file}), os::environment_variables()},
                           home.state / "agent.log");
        return;
    }
    // No job inherits the token, or finds it in this process's list of variables.
    options.server.token = os::take_environment_variable("CIORCH_TOKEN").value_or("");
    if (const std::string pooled = os::environment_variable("CIORCH_POOL_AGENT"); !pooled.empty()) {
        run_pool_agent(options, pooled);
        return;
    }
    const store::Home home = store::Home::locate();
    const AgentConfig config = configure(options, home);
    start_log(config.log, options.flags.log);
    const net::Client checked({config.server.url, config.server.ca_file});
    join_fleet(home, prepare_agent_host(home, config.agent), config.agent, config.server,
               {.hello = {.runs_once = options.once, .version = options.version}});
}

}  // namespace ciorch::cli
