#include "ciorch/agent/fleet_agent.hpp"
#include "ciorch/agent/server_supplies.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/shared_library.hpp"
#include "ciorch/os/system.hpp"
#include "ciorch/os/thread_pool.hpp"
#include "ciorch/store/record_file.hpp"

#include "../history/api_client.hpp"
#include "../machine/agent_setup.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

/// Workers are copies of this process, and a step may be able to read their memory. So the program starts again without
/// the token, which it reads from a pipe once the helper has been forked.
[[noreturn]] void start_again_without_token(const Strings& arguments) {
    StringMap variables = os::environment_variables();
    os::Pipe pipe = os::make_pipe();
    os::write_all(pipe.write.get(), variables.extract("CIORCH_TOKEN").mapped().substr(0, 4096), "the token");
    pipe.write.close();
    os::keep_open_on_exec(pipe.read.get());
    os::Command command{os::own_program_files().command, std::move(variables)};
    append(command.argv, arguments);
    append(command.argv, {"--token-pipe", fmt::format("/dev/fd/{}", pipe.read.get())});
    os::become(command);
}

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
    if (server.token_file.empty()) server.token_file = options.token_pipe;
    if (server.token_file.empty())
        throw Error(
            "an agent needs a token, in CIORCH_TOKEN or --token-file; 'ciorch token create --role agent' makes one");
    return config;
}

}  // namespace

int run_agent(const AgentOptions& options) {
    if (options.only_checks) {
        read_agent_config(options.config_file);
        return exit_code::success;
    }
    if (os::environment_variables().contains("CIORCH_TOKEN")) start_again_without_token(options.arguments);
    if (const std::string pooled = os::environment_variable("CIORCH_POOL_AGENT"); !pooled.empty())
        return run_pool_agent(options, pooled);
    const store::Home home = store::Home::locate();
    const AgentConfig config = configure(options, home);
    start_log(config.log, options.flags.log);
    const net::ClientOptions without_token{config.server.url, config.server.ca_file};
    const net::Client checked(without_token);
    environment::HostSettings host = prepare_agent_host(home, config.agent);
    host.name = config.agent.name;
    agent::Launcher launcher(host, agent::server_supplies(without_token, home.received()));

    agent::FleetOptions fleet{.server = client_options(config.server),
                              .hello = {.name = config.agent.name,
                                        .machine = json::encode(describe_offer(config.agent, host)),
                                        .runs_once = options.once,
                                        .version = options.version},
                              .buffer_folder = home.received()};
    os::ThreadPool background(1);
    const os::RecurringTask cleaner(background, [&] { return remove_idle_files(home, config.agent.keep_days); });
    agent::work_for_server(launcher, std::move(fleet));
    return exit_code::success;
}

}  // namespace ciorch::cli
