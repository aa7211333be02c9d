// The command line as a whole, and the everyday commands: run, plan, lint, check, logs and their like.
#include "../terminal/terminal.hpp"
#include "arguments.hpp"

namespace ciorch::cli {
namespace {

void add_selection(CLI::App& command, Selection& selection, GivenSettings& given) {
    command.add_option("FILE", selection.files, "Workflow files; by default those that the event triggers");
    add_value(command, "--event", selection.event, "NAME", "The event to simulate; by default push");
    add_value(command, "--payload", selection.payload_file, "FILE", "Read the event's payload from this JSON file");
    add_list(command, "--input", selection.inputs, "K=V", "Set an input of workflow_dispatch or workflow_call");
    add_list(command, "--var", selection.vars, "K=V", "Set a variable in the vars context");
    add_list(command, "--job", selection.jobs, "ID", "Select only this job and the jobs it needs; may be a glob");
    add_list(command, "--matrix", selection.matrix, "K=GLOB", "Select only the matrix cells whose value for K matches");
    add_setting_flags(command, given, {"skip-platform", "github-url"});
}

void add_secrets(CLI::App& command, Execution& execution) {
    add_list(command, "--secret", execution.secrets, "K[=V]", "Set a secret; without V, read it from the environment");
    add_list(command, "--secret-file", execution.secret_files, "FILE", "Read secrets from a file of K=V lines");
}

/// Returns the two options.
std::array<CLI::Option*, 2> add_resuming(CLI::App& command, ResumeOptions& options) {
    return {command.add_flag("--resume", options.resumes,
                             "Save each job's state between steps, and resume at the first step that must run again"),
            add_value(command, "--from", options.first_step, "STEP",
                      "Resume at the step with this number, id or name; the name may be a glob")};
}

void add_execution(CLI::App& command, Execution& execution) {
    add_given_values(command, execution);
    Strings of_machine = settings::names_of({settings::Scope::machine, settings::Scope::job});
    of_machine.emplace_back("max-failed");
    add_setting_flags(command, execution.settings, of_machine, machine_group);
    CLI::Option* pool = add_value(command, "--pool", execution.pool.name, "NAME",
                                  "Run the jobs on a pool: 'slurm', or a pool defined in the --config file")
                            ->group(machine_group);
    add_value(command, "--config", execution.pool.file, "FILE", "The server configuration file that defines the pool")
        ->needs(pool)
        ->group(machine_group);
    add_value(command, "--listen", execution.pool.listen, "HOST[:PORT]",
              "The address at which the pool's nodes reach this machine; by default its host name")
        ->needs(pool)
        ->group(machine_group);
    add_value(command, "--report", execution.report_file, "FILE", "Write the run's results to this file as JSON");
    command.add_flag("-v,--verbose", execution.verbose, "Print every log line, even when the output is a terminal");
    command.add_flag("--debug", execution.debug, "Set runner.debug, and print ::debug:: lines");
}

constexpr const char* store_group = "Downloads and storage";

/// For `run` and `rerun`.
void note_local_options(const CommandLine& line, CLI::App& command, Execution& execution) {
    command.parse_complete_callback([&line, &command, &execution] {
        execution.has_local_options =
            line.has_option_of(command, machine_group) || line.has_option_of(command, store_group);
    });
}

void add_workflow_commands(CommandLine& line) {
    auto [lint_command, linting] = line.add("lint", "Check workflow files for errors", lint);
    lint_command.add_option("FILE", linting.files, "Workflow files; by default all in the repository");
    lint_command.add_flag("--json", linting.json, "Print the problems as JSON");
    lint_command.add_flag("--github", linting.for_github,
                          "Report ciorch's extensions, which GitHub rejects, as errors");

    auto [plan_command, planning] =
        line.add("plan", "Show the jobs and their matrix combinations (cells) without running them", show_plan);
    add_selection(plan_command, planning.selection, planning.settings);
    plan_command.add_flag("--json", planning.json, "Print JSON")
        ->excludes(plan_command.add_flag("--mermaid", planning.mermaid, "Print a Mermaid graph"));

    auto [eval_command, evaluating] = line.add("eval", "Evaluate a workflow expression", eval);
    add_value(eval_command, "--context", evaluating.context_file, "FILE",
              "A JSON file whose keys are the contexts, such as github and matrix");
    eval_command.add_option("EXPR", evaluating.expression, "The expression, with or without ${{ }}")->required();
}

void add_check_command(CommandLine& line) {
    auto [command, options] =
        line.add("check", "Report which jobs can run on this machine, and why the others cannot", check_repository);
    command.add_option("FILE", options.selection.files, "Workflow files; by default all in the repository");
    add_value(command, "--event", options.selection.event, "NAME",
              "The event to simulate; by default push, or else the workflow's first trigger");
    command.add_flag("--json", options.json, "Print JSON");
    command.add_flag("--write", options.writes,
                     "Add the platforms that this machine lacks to skip-platforms in .ciorch/config.yml");
    command.add_flag("--offline", options.is_offline, "Do not use the network to check hosts and actions");
    add_secrets(command, options.execution);
    add_setting_flags(command, options.execution.settings, {"skip-platform", "github-url", "actions-url"});
    add_setting_flags(command, options.execution.settings,
                      settings::names_of({settings::Scope::machine, settings::Scope::job}), machine_group);
}

void add_run_command(CommandLine& line) {
    auto [run_command, running] = line.add("run", "Run workflows on this machine", run);
    add_selection(run_command, running.selection, running.execution.settings);
    add_execution(run_command, running.execution);
    add_list(run_command, "--skip-step", running.skip_steps, "GLOB", "Skip the steps whose 'name' or 'uses' matches");
    add_list(run_command, "--action", running.actions, "OWNER/REPO=DIR",
             "Read this repository's actions and reusable workflows from a local folder");
    run_command.add_flag("--no-reuse", running.forbids_reuse,
                         "Run jobs with a 'reuse' key even if an earlier result could be reused");
    add_resuming(run_command, running.resume);
    run_command.add_flag("--watch", running.watches,
                         "Run again whenever a file is saved, resuming where possible and cancelling outdated work");
    running.arguments = line.arguments;
    CLI::Option* server = add_server(run_command, running.server);
    server->envname("")->description("Send the working tree to this server, and run there");
    add_value(run_command, "--repo", running.repository, "OWNER/NAME|DIR",
              "The repository on the server; by default taken from the git remote")
        ->needs(server);
    note_local_options(line, run_command, running.execution);
    add_setting_flags(run_command, running.execution.settings,
                      {"actions-url", "max-log", "max-artifacts", "max-cache", "cache-days"}, store_group);
}

void add_rerun_command(CommandLine& line) {
    auto [rerun_command, again] = line.add("rerun", "Repeat a run on the same source", rerun);
    add_run(rerun_command, again.run);
    rerun_command.add_flag("--failed", again.only_failed,
                           "Rerun only the cells that did not succeed, and the jobs that need them");
    add_list(rerun_command, "--cell", again.cells, "KEY", "Rerun only this cell, and the jobs that need it");
    CLI::Option* continues =
        rerun_command.add_flag("--continue", again.continues,
                               "Continue from the failed step, with the files as the run or 'ciorch shell' left them");
    for (CLI::Option* option : add_resuming(rerun_command, again.resume)) continues->excludes(option);
    add_execution(rerun_command, again.execution);
    add_setting_flags(rerun_command, again.execution.settings, {"skip-platform"}, machine_group);
    add_server(rerun_command, again.server);
    note_local_options(line, rerun_command, again.execution);
}

void add_history_commands(CommandLine& line) {
    auto [runs_command, listing] = line.add("runs", "List runs, newest first", runs);
    add_value(runs_command, "-n,--limit", listing.limit, "N",
              "The number of runs to list; by default 20, or all with --json");
    runs_command.add_flag("--json", listing.json, "Print JSON");
    add_server(runs_command, listing.server);
    add_value(runs_command, "--repo", listing.repository, "OWNER/NAME|DIR", "List only the runs of this repository");

    auto [show_command, showing] = line.add("show", "Show the jobs and results of a run", show);
    add_run(show_command, showing.run);
    show_command.add_flag("--json", showing.json, "Print JSON");
    add_server(show_command, showing.server);
    show_command.add_flag("--all", showing.all, "Also list passed tests, and print failure messages in full")
        ->excludes("--json");

    auto [logs_command, printing] = line.add("logs", "Print the logs of a run", logs);
    add_run(logs_command, printing.run);
    add_server(logs_command, printing.server);
    logs_command.add_option("JOB", printing.job, "A job id or a cell's key; may be a glob");
    logs_command.add_flag("-f,--follow", printing.follow, "Keep printing new lines until the run ends");

    auto [artifacts_command, unpacking] = line.add("artifacts", "List or unpack the artifacts of a run", artifacts);
    add_run(artifacts_command, unpacking.run);
    artifacts_command.add_flag("--json", unpacking.json, "Print JSON");
    add_server(artifacts_command, unpacking.server);
    add_value(artifacts_command, "--to", unpacking.folder, "DIR", "Unpack each artifact into DIR/NAME");
}

void add_shell_command(CommandLine& line) {
    auto [command, options] = line.add("shell", "Open a shell in a cell that failed on this machine", shell);
    add_run(command, options.run);
    command.add_option("JOB", options.job, "A job id or a cell's key; may be a glob")->required();
    command.add_option("COMMAND", options.command, "After --, a command to run in place of the shell");
    add_list(command, "--env", options.env, "K[=V]",
             "Set an environment variable; without V, pass on its current value");
}

template <class Number>
CLI::Option* add_days(CLI::App& command, const std::string& name, Number& days, const std::string& help) {
    return add_value(command, name, days, "DAYS", help)->check(CLI::NonNegativeNumber.description(""));
}

void add_machine_commands(CommandLine& line) {
    auto [doctor_command, examining] =
        line.add("doctor", "Check which features work on this machine, and how to enable the others", doctor);
    add_settings(doctor_command, examining.settings,
                 {"gpu-ids", "engine", "network", "base", "bases", "ubuntu-mirror", "ubuntu-keyring"});
    doctor_command.add_flag("--json", examining.json, "Print JSON");

    auto [gc_command, limits] = line.add("gc", "Reclaim disk space", gc);
    add_settings(gc_command, limits.settings, {"bases", "max-cache", "cache-days", "max-failed"});
    add_days(gc_command, "--action-days", limits.retention.action_days,
             "Delete downloaded actions that were not used for this long")
        ->capture_default_str();
    add_days(gc_command, "--environment-days", limits.environment_days,
             "Delete bases, conda environments, packages, built images and failed workspaces unused for this long")
        ->capture_default_str();
    add_days(gc_command, "--run-days", limits.retention.run_days,
             "Delete runs older than this; by default all are kept");
}

Strings command_names(const CLI::App& app) {
    return map_items(app.get_subcommands({}), &CLI::App::get_name);
}

}  // namespace

void add_given_values(CLI::App& command, Execution& execution) {
    add_secrets(command, execution);
    add_list(command, "--env", execution.env, "K[=V]",
             "Set an environment variable for all steps; without V, pass on its current value");
}

int run_command_line(Strings arguments, const std::string& version) {
    const std::string first = arguments.empty() ? "" : arguments[0];
    CommandLine line{std::move(arguments)};
    CLI::App& app = line.app;
    app.set_version_flag("--version", "ciorch " + version);
    app.require_subcommand(0, 1);
    // Defining the other commands would be a noticeable part of a short run.
    if (first == "run") {
        add_run_command(line);
    } else {
        for (const auto add : {add_workflow_commands, add_check_command, add_run_command, add_rerun_command,
                               add_history_commands, add_shell_command, add_machine_commands})
            add(line);
    }
    if (!contains(command_names(app), first)) {
        for (const auto add : {add_result_commands, add_base_commands, add_fleet_commands, add_help_commands})
            add(line);
    }
    if (!line.arguments.empty() && !first.starts_with('-') && !contains(command_names(app), first))
        throw Error("unknown command '{}'{}", first, suggest(first, command_names(app)));
    try {
        app.parse(Strings(line.arguments.rbegin(), line.arguments.rend()));
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_code::success : exit_code::misuse;
    }
    if (line.chosen) return line.chosen();
    print_error(app.help());
    return exit_code::misuse;
}

}  // namespace ciorch::cli
