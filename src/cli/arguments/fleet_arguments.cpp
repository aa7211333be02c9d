#include <CLI/CLI.hpp>

#include "arguments.hpp"

namespace ciorch::cli {
namespace {

void add_agent_flags(CLI::App& command, AgentFlags& flags) {
    const auto add_choice = [&](const char* name, std::string& value, const Strings& choices, const char* help) {
        add_value(command, name, value, join(choices, "|"), help)->check(CLI::IsMember(choices).description(""));
    };
    add_choice("--log-level", flags.log.level, LogFlags::levels, "The lowest level that is logged; by default info");
    add_choice("--log-format", flags.log.format, LogFlags::formats, "With json, each line of the log is a JSON object");
    add_value(command, "--name", flags.name, "NAME", "The agent's name; by default the host name")
        ->group(machine_group);
    add_list(command, "--label", flags.labels, "L", "Also accept jobs with this runs-on label")->group(machine_group);
    add_setting_flags(command, flags.settings, settings::names_of({settings::Scope::machine, settings::Scope::job}),
                      machine_group);
}

void add_process_commands(CommandLine& line) {
    constexpr const char* check_help = "Check the configuration file for errors, and exit";
    auto [serve_command, serving] = line.add("serve", "Run the CI server, with a built-in agent that runs jobs", serve);
    add_value(serve_command, "--listen", serving.listen, "HOST:PORT",
              "The address to listen on; by default 127.0.0.1:8750");
    add_value(serve_command, "--config", serving.config_file, "FILE", "Read the configuration from this YAML file");
    serve_command.add_flag("--no-agent", serving.no_agent, "Do not start the built-in agent");
    serve_command.add_flag("--check", serving.only_checks, check_help)->needs("--config");
    add_agent_flags(serve_command, serving.flags);
    serving.arguments = line.arguments;
    serve_command.parse_complete_callback([&line, &command = serve_command, &options = serving] {
        options.has_agent_flags = line.has_option_of(command, machine_group);
    });

    auto [agent_command, working] = line.add("agent", "Run a server's jobs on this machine", run_agent);
    working.version = replace_all(line.app.version(), "ciorch ", "");
    add_server(agent_command, working.server);
    add_value(agent_command, "--config", working.config_file, "FILE", "Read the configuration from this YAML file");
    agent_command.add_flag("--once", working.once, "Exit after one job");
    agent_command
        .add_flag("--install-service", working.installs_service,
                  "On Windows, install and start a service that runs the agent with this --config")
        ->needs("--config");
    agent_command.add_flag("--service", working.is_service)->group("");
    agent_command.add_flag("--check", working.only_checks, check_help)->needs("--config");
    add_agent_flags(agent_command, working.flags);
    agent_command.add_option("--built-in", working.built_in)->group("");
}

void add_control_commands(CommandLine& line) {
    auto [cancel_command, cancelling] = line.add("cancel", "Cancel a run", cancel);
    cancel_command.add_flag("--force", cancelling.force, "Kill the jobs at once, without running their always() steps");
    add_run(cancel_command, cancelling.run);
    add_server(cancel_command, cancelling.server);

    auto [approve_command, approval] =
        line.add("approve", "Approve a commit from a fork, or a deployment, so that it can run", approve);
    add_value(approve_command, "--commit", approval.commit, "SHA", "The commit from the fork that you have reviewed");
    add_value(approve_command, "--environment", approval.environment, "NAME", "The deployment's environment");
    add_value(approve_command, "--job", approval.job, "ID", "The deployment's job, if several use that environment");
    approve_command.add_option("RUN", approval.run, "The id of a run; 'last' is accepted only with --commit")
        ->required();
    add_server(approve_command, approval.server);

    auto [command, options] =
        line.add("dispatch", "Start a workflow_dispatch on a server, and print the run's id", dispatch);
    command.add_option("OWNER/NAME", options.repository, "The repository")->required();
    command.add_option("WORKFLOW", options.workflow, "The name of the workflow file")->required();
    add_value(command, "--ref", options.ref, "REF", "A branch, tag or commit; by default the default branch");
    add_list(command, "--input", options.inputs, "K=V", "Set an input of the workflow");
    command.add_flag("--no-reuse", options.forbids_reuse,
                     "Run jobs with a 'reuse' key even if an earlier result could be reused");
    command.add_flag("-f,--follow", options.follow,
                     "Follow the run until it ends, and use the exit codes of 'ciorch run'");
    add_server(command, options.server);
}

}  // namespace

void add_fleet_commands(CommandLine& line) {
    add_process_commands(line);
    add_control_commands(line);
    add_admin_commands(line);

    auto [login_command, entering] =
        line.add("login", "Sign in to a server through a browser, so that other commands can use it", login);
    add_server(login_command, entering);
    auto [logout_command, leaving] = line.add("logout", "Sign out of a server", logout);
    add_server(logout_command, leaving);

    auto [backup_command, saving] =
        line.add("backup", "Back up ciorch's data to a file, even while the server is running", backup);
    backup_command.add_option("FILE", saving.file, "A new file, such as ciorch.tar.zst")->required();
    add_server(backup_command, saving.server);
    auto [restore_command, file] = line.add("restore", "Restore a backup into a new data folder", restore);
    restore_command.add_option("FILE", file, "A file written by 'ciorch backup'")->required();
    auto [migrate_command, moving] =
        line.add("migrate", "Copy a stopped server's data to PostgreSQL and S3, or back", migrate);
    add_value(migrate_command, "--config", moving.config_file, "FILE",
              "The server's configuration, with its 'database' and 'bucket'");
    add_value(migrate_command, "--back", moving.back, "DIR",
              "Copy from the database and the bucket into this new data folder");
    auto [bundle_command, bundling] =
        line.add("bundle", "Write a self-contained copy of ciorch that runs on any Linux", bundle);
    bundle_command.add_option("DIR", bundling.folder, "A new or empty folder")->required();
    bundle_command.add_flag("--with-server", bundling.has_server,
                            "Add libgit2 and libpq, which only 'ciorch serve' needs");
}

}  // namespace ciorch::cli
