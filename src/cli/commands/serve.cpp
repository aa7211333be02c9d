#include <atomic>
#include <cstdlib>
#include <thread>

#include "ciorch/git/repository.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/shared_library.hpp"
#include "ciorch/server/daemon.hpp"

#include "../machine/agent_setup.hpp"
#include "../machine/built_in_agent.hpp"
#include "../running/waiting.hpp"
#include "../settings/pool_config.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

using namespace std::chrono_literals;

ServerConfig configure_server(const ServeOptions& options, const store::Home& home) {
    ServerConfig config = read_server_config(options.config_file);
    server::Settings& settings = config.server;
    if (!options.listen.empty()) settings.listen = options.listen;
    if (options.no_agent) config.agent.reset();
    if (!config.agent && options.has_agent_flags)
        throw Error("there is no built-in agent for options such as --label and --parallel to apply to");
    Strings private_files{options.config_file, settings.http.key, settings.secret_key_file};
    append(private_files, config.private_files);
    for (pool::Settings& each : settings.pools) hide_from_jobs(each, home, private_files);
    if (!config.agent) return config;
    complete_agent_settings(*config.agent, options.flags, private_files);
    prepare_agent_host(home, *config.agent);
    return config;
}

/// Nothing is saved or sent of a state that another server may have changed. The program starts anew, as after a crash.
[[noreturn]] void start_as_standby(const Strings& arguments, const std::string& cause, bool is_ending) {
    log::warning("this server no longer leads: {}", cause);
    try {
        os::Command command{os::own_program_files().command, os::environment_variables()};
        append(command.argv, arguments);
        if (!is_ending) os::replace_process(command);
    } catch (const Error& error) {
        log::error("{}", error.what());
    }
    std::_Exit(is_ending ? exit_code::success : exit_code::misuse);
}

}  // namespace

void serve(const ServeOptions& options) {
    if (options.only_checks) {
        read_server_config(options.config_file);
        return;
    }
    os::require_linux("the server");
    const store::Home home = store::Home::locate();
    const ServerConfig config = configure_server(options, home);
    // After start_as_standby(), the connections of the last program would else stay open, and never be answered.
    if (!config.server.storage.database.empty()) os::close_inherited_descriptors();
    start_log(config.log, options.flags.log);
    git::load_libgit2();
    os::EventLoop loop;
    std::atomic<int> interrupts = 0;
    const auto listening = loop.on_interrupt([&] { ++interrupts; });
    auto leadership = server::await_leadership(
        home, config.server, loop,
        {.is_interrupted = [&] { return interrupts > 0; },
         .on_waiting = [](const std::string& url) { print(fmt::format("Standing by on {}\n", url)); },
         .on_loss = [&](const std::string& cause) { start_as_standby(options.arguments, cause, interrupts > 0); }});
    if (!leadership) return;
    server::Daemon daemon(std::move(*leadership), config.server, loop);
    BuiltInAgent agent(home, config.agent, loop);
    const auto invitation = daemon.invite();
    print(fmt::format("Listening on {}\n", daemon.url()));
    if (invitation) print(fmt::format("Sign in once, within an hour, at {}\n", *invitation));
    try {
        loop.run_until([&] { return interrupts > 0; });
    } catch (const std::exception& error) {
        // Nothing more is saved of a state that may be half changed. The next daemon goes on as after a crash.
        log::error("{}", error.what());
        std::_Exit(exit_code::misuse);
    }

    log::info("shutting down");
    daemon.wind_down();
    agent.stop();
    poll_for(loop, config.shutdown_timeout, 20ms, [&] { return !agent.is_running() || interrupts > 1; });
    agent.stop();
    poll_for(loop, 30s, 20ms, [&] { return !agent.is_running(); });
    // A thread may be in a long fetch, which the next daemon does again. A standby is waiting for the lease.
    std::thread([limit = config.server.storage.database.empty() ? 10s : 2s] {
        std::this_thread::sleep_for(limit);
        std::_Exit(exit_code::success);
    }).detach();
}

}  // namespace ciorch::cli
