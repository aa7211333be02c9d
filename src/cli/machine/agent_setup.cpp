#include "agent_setup.hpp"

#include <algorithm>

#include "ciorch/agent/server_supplies.hpp"
#include "ciorch/environment/clean_up.hpp"
#include "ciorch/os/system.hpp"

#include "../terminal/terminal.hpp"
#include "machine.hpp"

namespace ciorch::cli {

schedule::Machine describe_offer(const AgentSettings& settings, const environment::HostSettings& host) {
    schedule::Machine machine = describe_machine(settings.machine, true);
    machine.labels = {"self-hosted", "linux", machine.architecture, "ubuntu-latest"};
    append(machine.labels, settings.labels);
    machine.isolates = host.uses_sandbox;
    return machine;
}

Duration remove_idle_files(const store::Home& home, double days) {
    // A job may use its source for as long as GitHub lets one run.
    constexpr double longest_job_days = 6;
    try {
        agent::remove_idle_supplies(home.received(), from_minutes(std::max(days, longest_job_days) * 24 * 60));
        environment::remove_idle_environments(folders_of(home), days);
    } catch (const std::exception& error) {
        print_log(fmt::format("cleaning up has failed: {}", error.what()));
    }
    return std::chrono::hours(6);
}

void complete_agent_settings(AgentSettings& settings, const AgentFlags& flags, const Strings& private_files) {
    if (!flags.name.empty()) settings.name = flags.name;
    if (settings.name.empty()) settings.name = os::host_name();
    append(settings.labels, flags.labels);
    coordinator::MachineOptions given = flags.machine;
    std::ranges::copy_if(private_files, std::back_inserter(given.environments.hidden),
                         [](const auto& file) { return std::filesystem::is_regular_file(file); });
    apply_machine_options(given, settings.machine);
    if (flags.allows_privileged) settings.machine.environments.denies_privileged = false;
    if (flags.allows_host_mounts) settings.machine.environments.denies_host_mounts = false;
    check_machine_options(settings.machine);
    for (const auto& label : settings.labels) {
        if (trim(label).empty() || label.contains(','))
            throw Error("the label '{}' is empty, or holds a comma; give each label on its own", label);
    }
}

environment::HostSettings prepare_agent_host(const store::Home& home, const AgentSettings& settings,
                                             bool may_fall_back) {
    protocol::EnvironmentOptions options = settings.machine.environments;
    home.create();
    os::make_folders(home.received());
    if (options.isolation == "host" || (options.isolation == "auto" && may_fall_back))
        return prepare_host(home, options);
    options.isolation = "sandbox";
    try {
        return prepare_host(home, options);
    } catch (const Error& error) {
        throw Error("{}. An agent runs jobs directly on its machine only with --isolation host", error.what());
    }
}

}  // namespace ciorch::cli
