// The command line as a whole, and the everyday commands: run, plan, lint, check, logs and their like.
#include "../terminal/terminal.hpp"
#include "arguments.hpp"

namespace ciorch::cli {
namespace {

void add_selection(CLI::App& command, Selection& selection, GivenSettings& given) {
    command.add_option("FILE", selection.files, "Workflows; by default those that the event triggers");
    command.add_option("--event", selection.event, "The event; by default push")->type_name("NAME");
    command.add_option("--payload", selection.payload_file, "The event's payload, as JSON")->type_name("FILE");
    add_list(command, "--input", selection.inputs, "K=V", "An input of workflow_dispatch or workflow_call");
    add_list(command, "--var", selection.vars, "K=V", "A member of the vars context");
    add_list(command, "--job", selection.jobs, "ID", "Only this job, and what it needs; may be a glob");
    add_list(command, "--matrix", selection.matrix, "K=GLOB", "Only the cells whose matrix value matches");
    add_setting_flags(command, given, {"skip-platform", "github-url"});
}

void add_secrets(CLI::App& command, Execution& execution) {
    add_list(command, "--secret", execution.secrets, "K[=V]", "A secret; without V, from the environment");
    add_list(command, "--secret-file", execution.secret_files, "FILE", "Secrets as K=V lines");
}

void add_execution(CLI::App& command, Execution& execution) {
    add_secrets(command, execution);
    add_list(command, "--env", execution.env, "K[=V]", "A variable for all steps; without V, from the environment");
    Strings of_machine = settings::names_of({settings::Scope::machine, settings::Scope::job});
    of_machine.emplace_back("max-failed");
    add_setting_flags(command, execution.settings, of_machine, machine_group);
    CLI::Option* pool =
        command.add_option("--pool", execution.pool.name, "Run the jobs on slurm, or on this pool of --config")
            ->type_name("NAME")
            ->group(machine_group);
    command.add_option("--config", execution.pool.file, "A server's file, with that pool")
        ->type_name("FILE")
        ->needs(pool)
        ->group(machine_group);
    command
        .add_option("--listen", execution.pool.listen, "Where the pool's nodes reach this machine; by default its name")
        ->type_name("HOST[:PORT]")
        ->needs(pool)
        ->group(machine_group);
    command.add_option("--report", execution.report_file, "Write the run as JSON")->type_name("FILE");
    command.add_flag("-v,--verbose", execution.verbose, "Print every log line on a terminal too");
    command.add_flag("--debug", execution.debug, "Set runner.debug, and print ::debug:: lines");
}

constexpr const char* store_group = "What this machine fetches and keeps";

class Program {
public:
    Program(Strings arguments, const std::string& version) : arguments_(std::move(arguments)) {
        app_.set_version_flag("--version", "ciorch " + version);
        app_.require_subcommand(0, 1);
        add_workflow_commands();
        if (arguments_.empty() || arguments_[0] != "run") add_check_command();
        add_run_commands();
        add_history_commands();
        add_shell_command();
        add_machine_commands();
        // Defining them would be a noticeable part of a short run.
        if (arguments_.empty() || !contains(names(), arguments_[0])) {
            result_options_ = add_result_commands(app_, chosen_);
            base_options_ = add_base_commands(app_, chosen_);
            fleet_options_ = add_fleet_commands(app_, chosen_, arguments_);
            add_help_commands(app_, chosen_);
        }
    }

    int run() {
        if (!arguments_.empty() && !arguments_[0].starts_with('-') && !contains(names(), arguments_[0]))
            throw Error("unknown command '{}'{}", arguments_[0], suggest(arguments_[0], names()));
        try {
            app_.parse(Strings(arguments_.rbegin(), arguments_.rend()));
        } catch (const CLI::ParseError& error) {
            return app_.exit(error) == 0 ? exit_code::success : exit_code::misuse;
        }
        if (chosen_) return chosen_();
        print_error(app_.help());
        return exit_code::misuse;
    }

private:
    Strings names() const {
        Strings found;
        for (const CLI::App* command : app_.get_subcommands({})) found.push_back(command->get_name());
        return found;
    }

    template <class Options>
    CLI::App& add(const std::string& name, const std::string& help, int (*function)(const Options&),
                  const Options& options) {
        return add_command(app_, chosen_, name, help, function, options);
    }

    /// For `run` and `rerun`.
    void note_local_options(CLI::App& command, Execution& execution) {
        command.parse_complete_callback([this, &command, &execution] {
            execution.has_local_options =
                has_option_of(command, machine_group, arguments_) || has_option_of(command, store_group, arguments_);
        });
    }

    void add_workflow_commands() {
        CLI::App& lint_command = add("lint", "Check workflows", lint, lint_);
        lint_command.add_option("FILE", lint_.files, "Workflows; by default all of the repository");
        lint_command.add_flag("--json", lint_.json, "Print the problems as JSON");
        lint_command.add_flag("--github", lint_.for_github, "Count what only ciorch takes as errors");

        CLI::App& plan_command = add("plan", "Show the cells of a run, without running anything", show_plan, plan_);
        add_selection(plan_command, plan_.selection, plan_.settings);
        plan_command.add_flag("--json", plan_.json, "Print JSON")
            ->excludes(plan_command.add_flag("--mermaid", plan_.mermaid, "Print a Mermaid graph"));

        CLI::App& eval_command = add("eval", "Evaluate an expression", eval, eval_);
        eval_command.add_option("--context", eval_.context_file, "A JSON object whose keys are the named values")
            ->type_name("FILE");
        eval_command.add_option("EXPR", eval_.expression, "With or without ${{ }}")->required();
    }

    void add_check_command() {
        CLI::App& command = add("check", "Tell what in this repository will run here, and why the rest will not",
                                check_repository, check_);
        command.add_option("FILE", check_.selection.files, "Workflows; by default all of the repository");
        command.add_option("--event", check_.selection.event, "The event; by default push, or else a workflow's first")
            ->type_name("NAME");
        command.add_flag("--json", check_.json, "Print JSON");
        command.add_flag("--write", check_.writes, "Save the platforms to leave out in .ciorch/config.yml");
        command.add_flag("--offline", check_.is_offline, "Ask no host whether it answers, or has an action");
        add_secrets(command, check_.execution);
        add_setting_flags(command, check_.execution.settings, {"skip-platform", "github-url", "actions-url"});
        add_setting_flags(command, check_.execution.settings,
                          settings::names_of({settings::Scope::machine, settings::Scope::job}), machine_group);
    }

    void add_run_commands() {
        CLI::App& run_command = add("run", "Run workflows on this machine", cli::run, run_);
        add_selection(run_command, run_.selection, run_.execution.settings);
        add_execution(run_command, run_.execution);
        add_list(run_command, "--skip-step", run_.skip_steps, "GLOB", "Skip steps by name or by uses");
        add_list(run_command, "--action", run_.actions, "OWNER/REPO=DIR",
                 "Take a repository's actions and workflows from a folder");
        CLI::Option* server = add_server(run_command, run_.server)
                                  ->envname("")
                                  ->description("Send the working tree to this server, and run there");
        run_command.add_option("--repo", run_.repository, "The server's repository; by default that of the git remote")
            ->type_name("OWNER/NAME|DIR")
            ->needs(server);
        note_local_options(run_command, run_.execution);
        add_setting_flags(run_command, run_.execution.settings,
                          {"actions-url", "max-log", "max-artifacts", "max-cache", "cache-days"}, store_group);

        CLI::App& rerun_command = add("rerun", "Repeat a run on the same source", rerun, rerun_);
        add_run(rerun_command, rerun_.run);
        rerun_command.add_flag("--failed", rerun_.only_failed,
                               "Only the cells that did not succeed, and what needs them");
        add_list(rerun_command, "--cell", rerun_.cells, "KEY", "Only this cell, and what needs it");
        add_execution(rerun_command, rerun_.execution);
        add_setting_flags(rerun_command, rerun_.execution.settings, {"skip-platform"}, machine_group);
        add_server(rerun_command, rerun_.server);
        note_local_options(rerun_command, rerun_.execution);
    }

    void add_history_commands() {
        CLI::App& runs_command = add("runs", "List runs, newest first", runs, history_);
        runs_command.add_option("-n,--limit", history_.limit, "How many; by default 20, or all with --json")
            ->type_name("N");
        CLI::App& show_command = add("show", "Show a run", show, history_);
        CLI::App& logs_command = add("logs", "Print the logs of a run", logs, history_);
        CLI::App& artifacts_command = add("artifacts", "List or unpack the artifacts of a run", artifacts, history_);
        for (CLI::App* command : {&show_command, &logs_command, &artifacts_command}) add_run(*command, history_.run);
        for (CLI::App* command : {&runs_command, &show_command, &artifacts_command})
            command->add_flag("--json", history_.json, "Print JSON");
        for (CLI::App* command : {&runs_command, &show_command, &logs_command, &artifacts_command})
            add_server(*command, history_.server);
        runs_command.add_option("--repo", history_.repository, "Only those of this repository")
            ->type_name("OWNER/NAME|DIR");
        show_command.add_flag("--all", history_.all, "List the tests that have passed too, and all that failures say")
            ->excludes("--json");
        logs_command.add_option("JOB", history_.job, "A job id or a cell's key; may be a glob");
        logs_command.add_flag("-f,--follow", history_.follow, "Go on until the run ends");
        artifacts_command.add_option("--to", history_.folder, "Unpack each into a folder of its name in here")
            ->type_name("DIR");
    }

    void add_shell_command() {
        CLI::App& command = add("shell", "Open a shell in a cell that failed on this machine", shell, shell_);
        add_run(command, shell_.run);
        command.add_option("JOB", shell_.job, "A job id or a cell's key; may be a glob")->required();
        command.add_option("COMMAND", shell_.command, "After --, a command to run in place of the shell");
        add_list(command, "--env", shell_.env, "K[=V]", "A variable; without V, from the environment");
    }

    void add_machine_commands() {
        CLI::App& doctor_command =
            add("doctor", "Tell what works on this machine, and how to get the rest", doctor, doctor_);
        add_settings(doctor_command, doctor_.settings,
                     {"gpu-ids", "engine", "network", "base", "bases", "ubuntu-mirror", "ubuntu-keyring"});
        doctor_command.add_flag("--json", doctor_.json, "Print JSON");

        CLI::App& gc_command = add("gc", "Reclaim disk space", gc, gc_);
        add_settings(gc_command, gc_.settings, {"bases", "max-cache", "cache-days", "max-failed"});
        add_days(gc_command, "--action-days", gc_.retention.action_days,
                 "Drop fetched actions that were not used for this long")
            ->capture_default_str();
        add_days(
            gc_command, "--environment-days", gc_.environment_days,
            "Drop bases, conda environments, packages, built images and failed cells that were not used for this long")
            ->capture_default_str();
        add_days(gc_command, "--run-days", gc_.retention.run_days,
                 "Drop runs older than this; by default all are kept");
    }

    CLI::App app_{"Runs GitHub Actions workflows on your own machines.", "ciorch"};
    Strings arguments_;
    Chosen chosen_;
    std::shared_ptr<void> result_options_;
    std::shared_ptr<void> base_options_;
    std::shared_ptr<void> fleet_options_;
    LintOptions lint_;
    PlanOptions plan_;
    EvalOptions eval_;
    CheckOptions check_;
    RunOptions run_;
    RerunOptions rerun_;
    HistoryOptions history_;
    ShellOptions shell_;
    DoctorOptions doctor_;
    GcOptions gc_;
};

}  // namespace

int run_command_line(Strings arguments, const std::string& version) {
    return Program(std::move(arguments), version).run();
}

}  // namespace ciorch::cli
