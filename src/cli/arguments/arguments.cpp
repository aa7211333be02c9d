#include "arguments.hpp"

#include <algorithm>

namespace ciorch::cli {
namespace {

void add_environments(CLI::App& command, protocol::EnvironmentOptions& options) {
    command.add_option("--isolation", options.isolation, "Whether jobs get a sandbox; by default auto")
        ->type_name("auto|sandbox|host")
        ->envname("CIORCH_ISOLATION");
    add_list(command, "--allow-read", options.readable, "PATH", "Let sandboxes read what they would hide");
    add_list(command, "--allow-write", options.writable, "PATH",
             "Let sandboxes change a folder or file, or use a socket or device");
    add_list(command, "--hide", options.hidden, "PATH", "Hide a further folder or file from sandboxes");
    command.add_flag("--no-privileged", options.denies_privileged, "Refuse container options that reach the machine");
    command.add_flag("--no-host-mounts", options.denies_host_mounts, "Refuse containers the machine's files");
    command.add_flag("--conda", options.provides_conda,
                     "Give $CONDA to all jobs, and not only to those that mention it");
    add_days(command, "--solve-days", options.solve_days,
             "Solve a conda specification again after this long; by default 7")
        ->envname("CIORCH_SOLVE_DAYS");
}

}  // namespace

CLI::Option* add_list(CLI::App& command, const std::string& name, Strings& values, const std::string& form,
                      const std::string& help) {
    return command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

void add_run(CLI::App& command, std::string& run) {
    command.add_option("RUN", run, "An id, or last")->required();
}

void add_devices(CLI::App& command, coordinator::MachineOptions& machine) {
    add_list(command, "--gpu-ids", machine.gpu_ids, "ID,...", "The GPUs to hand out; by default those that NVML finds")
        ->delimiter(',');
    command.add_option("--engine", machine.environments.engine, "docker or podman; by default the first on the PATH")
        ->type_name("PROGRAM")
        ->envname("CIORCH_ENGINE");
}

void add_machine(CLI::App& command, coordinator::MachineOptions& machine) {
    const std::string usual_group = command.option_defaults()->get_group();
    command.option_defaults()->group(machine_group);
    const auto read_parallel = [&machine](const std::string& text) {
        machine.parallel = parse_count(text).value_or(0);
        if (machine.parallel == 0) throw Error("--parallel: '{}' is not a whole number above 0", text);
    };
    command
        .add_option_function<std::string>("--parallel", read_parallel,
                                          "Cells at once; by default one for each processor")
        ->type_name("N");
    add_devices(command, machine);
    add_list(command, "--platform", machine.platforms, "LABELGLOB=host|IMAGE",
             "Run jobs with this label on this machine or in that image, whatever it names");
    add_environments(command, machine.environments);
    command.option_defaults()->group(usual_group);
}

bool has_option_of(const CLI::App& command, const std::string& group, const Strings& arguments) {
    return std::ranges::any_of(arguments, [&](const std::string& argument) {
        const CLI::Option* option =
            argument.starts_with("--") ? command.get_option_no_throw(argument.substr(0, argument.find('='))) : nullptr;
        return option != nullptr && option->get_group() == group;
    });
}

CLI::Option* add_server(CLI::App& command, ServerOptions& server) {
    CLI::Option* url =
        command.add_option("--server", server.url, "The server to ask, in place of this machine's state")
            ->type_name("URL")
            ->envname("CIORCH_SERVER");
    command.add_option("--token-file", server.token_file, "Holds the token for it; by default that is CIORCH_TOKEN")
        ->type_name("FILE");
    command.add_option("--ca-file", server.ca_file, "Certificates to trust for it")
        ->type_name("FILE")
        ->envname("CIORCH_CA_FILE");
    return url;
}

}  // namespace ciorch::cli
