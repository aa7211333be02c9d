#include "ciorch/environment/bases.hpp"
#include "ciorch/environment/conda.hpp"
#include "ciorch/environment/container_engine.hpp"
#include "ciorch/environment/gpus.hpp"
#include "ciorch/environment/sandbox.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/topology.hpp"

#include "../commands.hpp"
#include "../machine/machine.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

/// What there is, or else why not and how to get it.
using Finding = Result<std::string>;

Finding version_of(const Path& program) {
    const os::Captured done =
        os::capture({{program, "--version"}, os::environment_variables()}, {}, std::chrono::seconds(30));
    const Strings lines = nonblank_lines(done.output + done.errors);
    if (!done.status.ok() || lines.empty())
        return failed("{} does not run: {}", program.string(), done.status.describe());
    return fmt::format("{} ({})", program.string(), lines.front());
}

Finding examine_program(const std::string& name, std::string_view otherwise) {
    const auto program = os::find_program(name, os::environment_variable("PATH"));
    return program ? version_of(*program) : failed("it is not on the PATH; {}", otherwise);
}

Finding examine_sandbox(environment::HostSettings& settings) {
    if (const auto trial = environment::try_sandbox(settings); !trial) {
        if (!os::has_linux_features()) return failed("{}; jobs run here only with --isolation host", trial.error());
        return failed("{}; {}", trial.error(),
                      os::apparmor_restricts_namespaces()
                          ? "AppArmor restricts user namespaces; load the profile in share/ciorch/apparmor, as "
                            "the manual's page Environments shows"
                          : "it needs Linux 5.12, user namespaces ('sysctl user.max_user_namespaces=15000') "
                            "and, in a container, --privileged");
    }
    if (settings.keeps_changes_in_memory)
        return "what jobs write outside their folders takes memory; put CIORCH_HOME on a local disk to avoid that";
    return "jobs read this machine, and change only their own view of it";
}

Finding examine_network(const environment::HostSettings& settings) {
    if (!settings.uses_sandbox) return failed("with no sandbox, jobs share this machine's ports");
    if (settings.options.network == "host")
        return failed("jobs share this machine's ports, as the setting 'network' says");
    if (!settings.network_problem.empty())
        return failed("jobs run one at a time, since they would share this machine's ports: {}",
                      settings.network_problem);
    return "each job has its own loopback, and reaches what this machine reaches";
}

Finding examine_base(const environment::HostSettings& settings) {
    if (!settings.uses_sandbox) return failed("it needs a sandbox");
    if (settings.options.base == "host")
        return failed("jobs for ubuntu-* see this machine, as the setting 'base' says");
    const environment::BaseStore store(settings);
    Strings lines;
    for (const environment::BaseSource& source : environment::base_sources(settings, "ubuntu-latest")) {
        const auto obstacle = environment::obstacle_to(source, settings);
        if (!obstacle) {
            lines.insert(lines.begin(), fmt::format("jobs for ubuntu-latest get {}, which {}", source.name(),
                                                    store.read(source) ? "is built" : "the first of them builds"));
            return join(lines, "\n");
        }
        lines.push_back(fmt::format("not {}: {}", source.name(), *obstacle));
    }
    return std::unexpected(join(lines, "\n"));
}

Finding examine_sudo(const environment::HostSettings& settings) {
    if (!settings.uses_sandbox) return failed("with no sandbox it changes this machine");
    if (os::is_real_root()) return "what it changes vanishes with the job";
    if (os::subordinate_ids())
        return "in a base, where what it changes vanishes with the job; not in a view of this machine";
    return "in a base, where it only pretends to change users; the real one needs the package uidmap, and 65535 ids in "
           "/etc/subuid and /etc/subgid";
}

Finding examine_conda() {
    const auto tool = environment::find_conda_tool();
    return tool ? version_of(*tool) : std::unexpected(tool.error());
}

Finding examine_engine(const std::string& choice) {
    if (!os::has_linux_features()) return failed("they need Linux");
    const auto engine = environment::ContainerEngine::find(choice);
    if (!engine) return std::unexpected(engine.error());
    if (engine->is_apptainer()) return version_of(engine->program);
    const os::Captured done = os::capture(engine->command({"ps", "--quiet"}), {}, std::chrono::seconds(20));
    if (done.status.ok()) return version_of(engine->program);
    return failed("{}; start the engine, join the group 'docker', or set DOCKER_HOST",
                  join(nonblank_lines(done.errors), " "));
}

Finding examine_gpus(const schedule::Machine& machine) {
    Strings lines;
    for (const Gpu& gpu : machine.gpus)
        lines.push_back(gpu.model.empty() ? gpu.id
                                          : fmt::format("{} ({}, {})", gpu.id, gpu.model, format_size(gpu.memory)));
    const auto found = environment::discover_gpus();
    for (const environment::FoundGpu& each : found.value_or(std::vector<environment::FoundGpu>())) {
        if (!each.fault.empty()) lines.push_back(fmt::format("not {}: {}", each.index, each.fault));
    }
    if (!machine.gpus.empty()) return join(lines, "\n");
    if (!lines.empty()) return std::unexpected(join(lines, "\n"));
    if (machine.hands_out_gpus) return failed("CUDA_VISIBLE_DEVICES leaves none");
    return failed("{}; install NVIDIA's driver, or declare devices with --gpu-ids",
                  found ? "NVML finds none" : found.error());
}

Finding examine_numa(const schedule::Machine& machine) {
    if (!os::has_linux_features()) return failed("it needs Linux");
    if (machine.node_cpus == 0) return failed("there is no libhwloc.so.15; on Debian, 'apt install libhwloc15'");
    return fmt::format("{} CPUs in {}, at most {} of one memory node", machine.cpus,
                       count_of(os::usable_cores().size(), "core"), machine.node_cpus);
}

Finding examine_memory(const schedule::Machine& machine) {
    try {
        os::try_memory_limit(machine.memory);
        return fmt::format("{}, and limits are enforced", format_size(machine.memory));
    } catch (const Error& error) {
        return failed("limits are counted, and not enforced: {}{}", error.what(),
                      os::has_linux_features() ? "; start ciorch under 'systemd-run --user --scope'" : "");
    }
}

}  // namespace

void doctor(const DoctorOptions& options) {
    const store::Home home = store::Home::locate();
    home.create();
    os::make_folders(home.work());
    auto settings = environment::HostSettings::of_this_process(folders_of(home), options.settings.machine.environments);
    const Finding sandbox = examine_sandbox(settings);
    const schedule::Machine machine = describe_machine(options.settings.machine, true);
    const std::vector<std::pair<std::string, Finding>> findings{
        {"git", examine_program("git", "checkouts and remote actions need it")},
        {"sandbox", sandbox},
        {"network", examine_network(settings)},
        {"base", examine_base(settings)},
        {"sudo", examine_sudo(settings)},
        {"conda", examine_conda()},
        {"node", examine_program("node", "JavaScript actions get one through conda")},
        {"containers", examine_engine(options.settings.machine.environments.engine)},
        {"gpus", examine_gpus(machine)},
        {"numa", examine_numa(machine)},
        {"memory", examine_memory(machine)},
    };
    expr::Array entries;
    std::string table;
    for (const auto& [name, finding] : findings) {
        const std::string& detail = finding ? *finding : finding.error();
        entries.emplace_back(expr::Object{{"name", name}, {"works", finding.has_value()}, {"detail", detail}});
        table += fmt::format("{:<11} {:<4} {}\n", name, finding ? "yes" : "no",
                             replace_all(detail, "\n", "\n" + std::string(17, ' ')));
    }
    print(options.json ? json_text(expr::Value(entries).json()) : table);
}

}  // namespace ciorch::cli
