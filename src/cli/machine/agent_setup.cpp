#include "agent_setup.hpp"

#include <algorithm>
#include <limits>

#include "ciorch/agent/server_storage.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/bases.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/environment/failed_cells.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/thread_pool.hpp"

#include "../history/api_client.hpp"
#include "machine.hpp"

namespace ciorch::cli {
namespace {

schedule::Machine describe_offer(const AgentSettings& settings, const environment::HostSettings& host) {
    schedule::Machine machine = describe_machine(settings.machine, true);
    machine.labels = machine.default_labels();
    append(machine.labels, settings.labels);
    for (const auto& label : environment::ubuntu_labels(host)) {
        if (!contains_ignoring_case(machine.labels, label)) machine.labels.push_back(label);
    }
    machine.isolates = host.uses_sandbox;
    machine.repositories = settings.repositories;
    return machine;
}

/// Returns when to do so again.
Duration remove_idle_files(const store::Home& home, double days) {
    // A job may use its source for as long as GitHub lets one run.
    constexpr double longest_job_days = 6;
    try {
        agent::remove_idle_downloads(home.received(), from_minutes(std::max(days, longest_job_days) * 24 * 60));
        // The space is not limited here, since local runs may keep failed cells in the same folder.
        environment::evict_failed_cells(folders_of(home), {std::numeric_limits<std::uint64_t>::max(),
                                                           timestamp_now() - from_minutes(days * 24 * 60).count()});
        environment::remove_idle_environments(folders_of(home), days);
    } catch (const std::exception& error) {
        log::warning("cleaning up has failed: {}", error.what());
    }
    return std::chrono::hours(6);
}

}  // namespace

void complete_agent_settings(AgentSettings& settings, const AgentFlags& flags, const Strings& private_files) {
    if (!flags.name.empty()) settings.name = flags.name;
    if (settings.name.empty()) settings.name = os::host_name();
    append(settings.labels, flags.labels);
    settings::Values values{settings.machine};
    apply_given(flags.settings, values);
    settings.machine = values.machine;
    hide_files(private_files, settings.machine.environments);
    check_machine_options(settings.machine);
    for (const auto& label : settings.labels) {
        if (trim(label).empty() || label.contains(','))
            throw Error("the label '{}' is empty, or holds a comma; give each label on its own", label);
    }
}

environment::HostSettings prepare_agent_host(const store::Home& home, const AgentSettings& settings) {
    protocol::EnvironmentOptions options = settings.machine.environments;
    home.create();
    os::make_folders(home.received());
    if (options.isolation != "host") options.isolation = "sandbox";
    environment::HostSettings host = prepare_host(home, options);
    // Not with the other idle files, since it takes a process with one thread.
    environment::BaseStore(host).remove_idle(timestamp_now() - from_minutes(settings.keep_days * 24 * 60).count());
    return host;
}

void join_fleet(const store::Home& home, environment::HostSettings host, const AgentSettings& settings,
                const ServerOptions& server, agent::FleetOptions fleet) {
    host.name = fleet.hello.name = settings.name;
    agent::Launcher launcher(host, {home.state, home.cache, server.url, server.ca_file, settings.download_cache},
                             settings.failed_space);
    fleet.server = client_options(server);
    fleet.hello.machine = json::encode(describe_offer(settings, host));
    fleet.buffer_folder = home.received();
    os::ThreadPool background(1);
    const os::RecurringTask cleaner(background, [&] { return remove_idle_files(home, settings.keep_days); });
    agent::work_for_server(launcher, std::move(fleet));
}

}  // namespace ciorch::cli
