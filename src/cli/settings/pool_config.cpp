#include "pool_config.hpp"

#include <algorithm>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

#include "../machine/machine.hpp"
#include "settings.hpp"

namespace ciorch::cli {
namespace {

bool is_plain_name(std::string_view name) {
    return !name.empty() && name.size() <= 40 && is_alphanumeric(name, "-_");
}

pool::SlurmSettings read_slurm(ConfigSection& section) {
    pool::SlurmSettings slurm;
    section.read("partition", slurm.partition);
    section.read("account", slurm.account);
    section.read("qos", slurm.qos);
    section.read("constraint", slurm.constraint);
    section.read("options", slurm.options);
    for (const std::string& option : slurm.options) {
        const std::string name = option.substr(0, option.find('='));
        if (!option.starts_with("--"))
            section.refuse("options", fmt::format("'{}' must be of the form --NAME or --NAME=VALUE", option));
        if (contains({"--array", "--wrap", "--wait", "--clusters", "--test-only", "--job-name", "--time", "--nodes",
                      "--ntasks", "--output", "--chdir", "--comment", "--requeue"},
                     name))
            section.refuse("options", fmt::format("{} is set by ciorch, and cannot be in the template", name));
    }
    slurm.program = section.path("program");
    return slurm;
}

Strings read_program(ConfigSection& section, const std::string& key) {
    Strings argv;
    section.read(key, argv);
    if (argv.empty())
        section.refuse(key,
                       "it is required for a command pool; give a program, or a list of a program and its arguments");
    if (argv[0].contains('/')) argv[0] = section.resolve(argv[0]);
    if (!os::find_program(argv[0], os::environment_variable("PATH")))
        section.refuse(key, fmt::format("there is no program {}", argv[0]));
    return argv;
}

pool::CommandSettings read_command(ConfigSection& section) {
    pool::CommandSettings command{read_program(section, "start"), read_program(section, "stop")};
    section.read("start-timeout", command.start_timeout);
    section.read_section("parameters", [&](ConfigSection& parameters) {
        for (const std::string& key : parameters.keys()) {
            if (!is_plain_name(key)) parameters.refuse(key, "a key is letters, digits, - and _, with no @");
            parameters.read(key, command.parameters.emplace_back(key, Strings()).second);
            if (command.parameters.back().second.empty())
                parameters.refuse(key, "it must list the allowed values, or be '*'");
        }
    });
    return command;
}

void read_limits(ConfigSection& section, Resources& limits) {
    const std::string gpus = section.scalar("gpus").value_or("");
    if (!gpus.empty() && !parse_count(gpus)) section.refuse("gpus", fmt::format("'{}' is not a whole number", gpus));
    limits.gpus = parse_count(gpus).value_or(limits.gpus);
    section.read_count("cpus", limits.cpus);
    section.read_size("memory", limits.memory);
}

void check_for_pod(const std::string& name, const protocol::EnvironmentOptions& options) {
    if (options.isolation != "host")
        throw Error("the pool '{}' takes only the isolation 'host', since a pod has no sandbox in it", name);
    if (!options.engine.empty() || !options.denies_privileged || !options.denies_host_mounts ||
        !options.readable.empty() || !options.writable.empty() || !options.hidden.empty())
        throw Error("the pool '{}' takes no 'engine', 'hide' or 'allow-*'; its pod template says what jobs have", name);
}

void give_agent_settings(pool::Settings& settings, PoolAgentSettings own) {
    if (std::holds_alternative<pool::KubernetesSettings>(settings.driver))
        check_for_pod(settings.name, own.agent.machine.environments);
    own.agent.name = settings.name;
    settings.isolates = own.agent.machine.environments.isolation != "host";
    settings.platforms = parse_platforms(own.agent.machine.platforms);
    // An agent of ciorch 0.1.0 takes `auto` as leave to run with no sandbox.
    if (settings.isolates) own.agent.machine.environments.isolation = "sandbox";
    settings.agent = json::encode(own);
}

pool::Settings read_pool(const std::string& name, ConfigSection& section) {
    pool::Settings settings{name};
    PoolAgentSettings own;
    const Strings drivers{"slurm", "kubernetes", "command"};
    const std::string driver = section.scalar("driver").value_or("");
    if (!contains(drivers, driver))
        section.refuse("driver", driver.empty()
                                     ? "it is required: " + list_choices(drivers)
                                     : fmt::format("unknown driver '{}'{}", driver, suggest(driver, drivers)));
    if (driver == "slurm") settings.driver = read_slurm(section);
    if (driver == "kubernetes") {
        settings.driver = read_kubernetes(section);
        own.agent.machine.environments.isolation = "host";
        own.home = Path(environment::Pod::folder) / "state";
    }
    if (driver == "command") settings.driver = read_command(section);
    section.read("labels", settings.labels);
    if (settings.labels.empty()) section.refuse("labels", "a pool needs at least one");
    section.read_repositories(settings.repositories);
    section.read_count("max", settings.max);
    section.read_section("limits", [&](ConfigSection& limits) { read_limits(limits, settings.limits); });
    section.read("pace", settings.pace);
    section.read("poll", settings.poll);
    section.read_url("server-url", settings.server_url);
    if (const Path ca_file = section.path("ca-file"); !ca_file.empty()) own.certificates = read_text(ca_file);
    section.read("home", own.home);
    if (!own.home.empty() && !own.home.starts_with('/'))
        section.refuse("home", "it is a folder of the agent's machine, and must be absolute");
    read_job_settings(section, own.agent);
    give_agent_settings(settings, std::move(own));
    return settings;
}

pool::Settings find_pool(const std::string& name, const std::string& file) {
    constexpr std::uint64_t usual_max = 100;
    if (file.empty()) {
        if (name != "slurm") throw Error("--pool takes slurm, or the name of a pool in the file that --config names");
        return {.name = name, .max = usual_max, .agent = json::encode(PoolAgentSettings())};
    }
    const std::vector<pool::Settings> pools = read_server_config(file).server.pools;
    const Strings names = map_items(pools, &pool::Settings::name);
    if (!contains(names, name)) throw Error("{} has no pool '{}'{}", file, name, suggest(name, names));
    pool::Settings settings = *std::ranges::find(pools, name, &pool::Settings::name);
    if (std::holds_alternative<pool::CommandSettings>(settings.driver))
        throw Error("the command pool '{}' needs a server, because only a server can stop its machines after a crash",
                    name);
    settings.labels.clear();
    return settings;
}

}  // namespace

std::vector<pool::Settings> read_pools(ConfigSection& top) {
    std::vector<pool::Settings> pools;
    top.read_section("pools", [&](ConfigSection& all) {
        for (const std::string& name : all.keys()) {
            if (!is_plain_name(name)) all.refuse(name, "a pool's name is at most 40 letters, digits, - and _");
            all.read_section(name, [&](ConfigSection& section) { pools.push_back(read_pool(name, section)); });
        }
    });
    return pools;
}

void hide_from_jobs(pool::Settings& settings, const store::Home& home, const Strings& private_files) {
    auto own = json::decode<PoolAgentSettings>(settings.agent);
    home.create();
    for (const Path& folder : folders_of(home).state) own.agent.machine.environments.hidden.push_back(folder);
    hide_files(private_files, own.agent.machine.environments);
    settings.agent = json::encode(own);
}

settings::MachineOptions options_of_pool(const PoolChoice& choice) {
    const pool::Settings settings = find_pool(choice.name, choice.file);
    settings::MachineOptions options = json::decode<PoolAgentSettings>(settings.agent).agent.machine;
    options.parallel = settings.max;
    options.pool = choice.name;
    options.pool_file = choice.file.empty() ? "" : os::absolute(choice.file);
    options.listen = choice.listen;
    return options;
}

pool::Settings pool_for_run(const settings::MachineOptions& options, const Strings& secret_files) {
    if (!options.gpu_ids.empty()) throw Error("--gpu-ids does not apply to a pool, whose backend hands out the GPUs");
    pool::Settings settings = find_pool(options.pool, options.pool_file);
    settings.max = options.parallel;
    auto own = json::decode<PoolAgentSettings>(settings.agent);
    own.agent.machine = {.platforms = options.platforms, .environments = options.environments};
    if (std::holds_alternative<pool::KubernetesSettings>(settings.driver)) {
        // CIORCH_ENGINE is meant for this machine's own runs, and no pod has this machine's secret files.
        own.agent.machine.environments.engine.clear();
    } else {
        hide_files(secret_files, own.agent.machine.environments);
    }
    own.serves_local_run = true;
    give_agent_settings(settings, std::move(own));
    return settings;
}

}  // namespace ciorch::cli
