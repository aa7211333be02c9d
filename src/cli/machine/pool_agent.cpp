// `ciorch agent` when a pool has started it.
#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/gpus.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/os/bundle.hpp"
#include "ciorch/os/platform.hpp"

#include "../settings/pool_config.hpp"
#include "agent_setup.hpp"
#include "scratch_folder.hpp"

namespace ciorch::cli {
namespace {

/// Of the node and not on a shared disk, so that locks and overlays work. Later agents find its environments again.
store::Home node_home(const PoolAgentSettings& settings) {
    const Path folder = os::weakly_canonical(
        settings.home.empty() ? os::temp_directory_path() / ("ciorch-" + os::user_name()) : Path(settings.home));
    store::Home home{folder, folder};
    if (!os::exists(folder)) home.create();
    const os::TemporaryFolder own(folder, "owner-");
    if (os::ownership_of(folder)->user != os::ownership_of(own.path())->user)
        throw Error("{} belongs to another user; give the pool a 'home'", folder.string());
    return home;
}

/// The backend's word counts, also for devices that NVML does not know.
void take_granted_gpus(settings::MachineOptions& machine) {
    if (!machine.gpu_ids.empty()) return;
    // A pod has no other devices than its own, and numbers them from 0.
    if (const auto pod = environment::Pod::own()) {
        if (const auto found = environment::discover_gpus(); found && !found->empty()) return;
        for (std::uint64_t index = 0; index < pod->gpus; ++index) machine.gpu_ids.push_back(std::to_string(index));
        return;
    }
    machine.gpu_ids = comma_list(os::environment_variable("CUDA_VISIBLE_DEVICES"));
    std::erase(machine.gpu_ids, "NoDevFiles");
}

/// Those of the image and the pod template, as in any container.
void pass_on_pods_variables(environment::HostSettings& host) {
    for (const auto& [name, value] : os::environment_variables()) {
        if (!name.starts_with("CIORCH_") && name != "PWD") host.variables.emplace(name, value);
    }
}

}  // namespace

void run_pool_agent(const AgentOptions& options, const std::string& description) {
    const auto json = json::parse(description);
    if (!json || !json->is_object()) throw Error("CIORCH_POOL_AGENT does not hold the value that the pool has set");
    auto settings = json::decode<PoolAgentSettings>(*json);
    start_log({}, options.flags.log);
    ServerOptions server = options.server;
    if (server.url.empty() || (server.token_file.empty() && server.token.empty()))
        throw Error("a pool's agent needs CIORCH_SERVER and CIORCH_TOKEN too");
    AgentSettings& own = settings.agent;
    own.name = abbreviate(own.name + "@" + os::host_name(), 100);

    // What is wrong here is told to the server, where somebody sees it.
    std::string problem;
    std::optional<ScratchFolder> scratch;
    store::Home home;
    environment::HostSettings host;
    try {
        home = node_home(settings);
        complete_agent_settings(own, options.flags, {options.server.token_file});
        take_granted_gpus(own.machine);
        host = prepare_agent_host(home, own);
        scratch.emplace(home.received(), "agent-");
    } catch (const std::exception& error) {
        problem = error.what();
        scratch.emplace(os::temp_directory_path(), "ciorch-agent-");
        home = {scratch->path() / "state", scratch->path() / "state"};
        own.machine = {.environments = {.isolation = "host"}};
        host = prepare_agent_host(home, own);
    }
    host.owns_gpus = true;
    // Unlike /dev/shm, it is the same for all of the node's jobs whatever the backend makes private.
    host.locks = home.cache / "locks";
    if (environment::Pod::own()) pass_on_pods_variables(host);
    if (const auto bundle = os::Bundle::own()) {
        bundle->prefer_tools();
        if (os::exists(bundle->certificates())) server.ca_file = bundle->certificates();
    }
    if (!settings.certificates.empty()) {
        server.ca_file = scratch->path() / "ca.pem";
        os::write_file(server.ca_file, settings.certificates);
    }
    agent::FleetOptions::Pooled pooled;
    if (settings.serves_local_run) pooled = {std::chrono::minutes(1), std::chrono::minutes(2)};
    join_fleet(home, std::move(host), own, server,
               {.hello = {.runs_once = true, .problem = problem, .version = options.version}, .pooled = pooled});
    if (!problem.empty()) throw Error("{}", problem);
}

}  // namespace ciorch::cli
