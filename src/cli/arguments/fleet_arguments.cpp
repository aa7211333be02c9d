#include "../commands/administration.hpp"
#include "arguments.hpp"

namespace ciorch::cli {
namespace {

class FleetCommands {
public:
    FleetCommands(CLI::App& app, Chosen& chosen, const Strings& arguments) : app_(app), chosen_(chosen) {
        arguments_ = arguments;
        agent_.version = replace_all(app.version(), "ciorch ", "");
        add_processes();
        add_control();
        add_repositories();
        for (const char* sort : {"secret", "variable"}) add_values(sort);
        add_environments();
        add_tokens();
        add_agents();
        add_backup();
        add_bundle();
    }

private:
    static void add_agent_flags(CLI::App& command, AgentFlags& flags) {
        command.add_option("--log-level", flags.log.level, "The lowest level that is logged; by default info")
            ->check(CLI::IsMember(LogFlags::levels).description(""))
            ->type_name(join(LogFlags::levels, "|"));
        command.add_option("--log-format", flags.log.format, "With json, each line of the log is a JSON object")
            ->check(CLI::IsMember(LogFlags::formats).description(""))
            ->type_name(join(LogFlags::formats, "|"));
        command.add_option("--name", flags.name, "The agent's name; by default the machine's")
            ->type_name("NAME")
            ->group(machine_group);
        add_list(command, "--label", flags.labels, "L", "A further label to answer to")->group(machine_group);
        add_setting_flags(command, flags.settings, settings::names_of({settings::Scope::machine, settings::Scope::job}),
                          machine_group);
    }

    void add_processes() {
        CLI::App& serve_command = add_command(app_, chosen_, "serve", "Run the server, with an agent", serve, serve_);
        serve_command.add_option("--listen", serve_.listen, "By default 127.0.0.1:8750")->type_name("HOST:PORT");
        serve_command.add_option("--config", serve_.config_file, "Settings, as YAML")->type_name("FILE");
        serve_command.add_flag("--no-agent", serve_.no_agent, "Run no job on this machine");
        serve_command.add_flag("--check", serve_.only_checks, "Only read the settings, and say what is wrong in them")
            ->needs("--config");
        add_agent_flags(serve_command, serve_.flags);
        serve_command.parse_complete_callback([this, &serve_command] {
            serve_.has_agent_flags = has_option_of(serve_command, machine_group, arguments_);
        });

        CLI::App& agent_command =
            add_command(app_, chosen_, "agent", "Run a server's jobs on this machine", run_agent, agent_);
        add_server(agent_command, agent_.server);
        agent_command.add_option("--config", agent_.config_file, "Settings, as YAML")->type_name("FILE");
        agent_command.add_flag("--once", agent_.once, "End after one job");
        agent_command.add_flag("--check", agent_.only_checks, "Only read the settings, and say what is wrong in them")
            ->needs("--config");
        add_agent_flags(agent_command, agent_.flags);
        agent_command.add_option("--built-in", agent_.built_in)->group("");
    }

    void add_control() {
        CLI::App& cancel_command = add_command(app_, chosen_, "cancel", "Cancel a run", cancel, control_);
        cancel_command.add_flag("--force", control_.force, "With no grace period, and no always() steps");
        CLI::App& approve_command = add_command(app_, chosen_, "approve",
                                                "Let one commit of a fork, or one deployment, run", approve, control_);
        approve_command.add_option("--commit", control_.commit, "The fork's commit that you have read")
            ->type_name("SHA");
        approve_command.add_option("--environment", control_.environment, "The deployment's environment")
            ->type_name("NAME");
        approve_command.add_option("--job", control_.job, "The deployment's job, if several use that environment")
            ->type_name("ID");
        for (CLI::App* command : {&cancel_command, &approve_command}) {
            add_run(*command, control_.run);
            add_server(*command, control_.server);
        }
        approve_command.get_option("RUN")->description("An id; last only with --commit");
        CLI::App& command =
            add_command(app_, chosen_, "dispatch", "Start a workflow_dispatch on a server, and print the run's id",
                        dispatch, dispatch_);
        command.add_option("OWNER/NAME", dispatch_.repository, "The repository")->required();
        command.add_option("WORKFLOW", dispatch_.workflow, "Its file's name")->required();
        command.add_option("--ref", dispatch_.ref, "A branch, tag or commit; by default the default branch")
            ->type_name("REF");
        add_list(command, "--input", dispatch_.inputs, "K=V", "An input");
        command.add_flag("-f,--follow", dispatch_.follow, "Show the run until it ends, and exit as 'run' does");
        add_server(command, dispatch_.server);
    }

    CLI::App& add_group(const std::string& name, const std::string& help) {
        return *app_.add_subcommand(name, help)->require_subcommand(1);
    }

    CLI::App& add_admin(CLI::App& parent, const std::string& name, const std::string& help, AdminCommand* function) {
        CLI::App& command = add_command(parent, chosen_, name, help, function, admin_);
        add_server(command, admin_.server);
        return command;
    }

    CLI::App& with_repository(CLI::App& command) {
        command.add_option("OWNER/NAME", admin_.repository, "The repository")->required();
        return command;
    }

    CLI::App& with_name(CLI::App& command, const std::string& form) {
        command.add_option(form, admin_.name, "Its name")->required();
        return command;
    }

    CLI::App& with_json(CLI::App& command) {
        command.add_flag("--json", admin_.json, "Print JSON");
        return command;
    }

    void add_repository_settings(CLI::App& command, bool is_new) {
        RepositorySettings& settings = admin_.settings;
        const auto add = [&](const char* name, std::optional<std::string>& value, const char* form, const char* help) {
            return command
                .add_option_function<std::string>(
                    name, [&value](const std::string& text) { value = text; }, help)
                ->type_name(form);
        };
        add("--url", settings.url, "URL", "What the server fetches from")->required(is_new);
        add("--forge", settings.forge, "github|gitea|gitlab|git", "Its kind; gitea is Forgejo too")->required(is_new);
        add("--webhook-secret-file", settings.webhook_secret_file, "FILE", "What its webhooks are signed with");
        add("--forge-token-file", settings.token_file, "FILE", "The server's token, to fetch and to post statuses");
        add("--ssh-key-file", settings.ssh_key_file, "FILE", "A private key to fetch with");
        add("--known-hosts-file", settings.known_hosts_file, "FILE",
            "For SSH; by default the host's first key is kept");
        add("--forge-ca-file", settings.ca_file, "FILE", "Certificates to trust, in a file on the server");
        add("--forge-url", settings.server_url, "URL", "github.server_url, when --url does not tell");
        add("--api-url", settings.api_url, "URL", "The forge's API, when --url does not tell");
        add("--poll", settings.poll, "TIME|off", "By default 1m, or 5m with a webhook secret");
        const auto add_switch = [&](const char* names, std::optional<bool>& value, const char* help) {
            command.add_flag_function(names, [&value](std::int64_t count) { value = count > 0; }, help);
        };
        add_switch("--public,!--private", settings.is_public, "Whether its runs can be read with no token");
        add_switch("--pull-request-target,!--no-pull-request-target", settings.pull_request_target,
                   "Whether that event starts runs");
        add_switch("--tree-secrets,!--no-tree-secrets", settings.tree_secrets,
                   "Whether 'run --server' gets its secrets, which lets every developer's token read them");
    }

    void add_repositories() {
        CLI::App& group = add_group("repo", "Manage a server's repositories");
        add_repository_settings(with_json(with_repository(add_admin(group, "add", "Add one", repo_add))), true);
        add_repository_settings(with_json(with_repository(add_admin(group, "set", "Change its settings", repo_set))),
                                false);
        with_json(add_admin(group, "list", "List them, with what fails for each", repo_list));
        with_repository(add_admin(group, "remove", "Remove one, with its secrets", repo_remove));
        with_json(with_repository(
                      add_admin(group, "deliveries", "Tell why its events did or did not start runs", repo_deliveries)))
            .add_option("-n,--limit", admin_.limit, "How many")
            ->type_name("N")
            ->capture_default_str();
    }

    void add_values(const std::string& sort) {
        CLI::App& group = add_group(sort, fmt::format("Manage a repository's {}s", sort));
        group.preparse_callback([this, sort](std::size_t) { admin_.sort = sort; });
        CLI::App& set = with_name(
            with_repository(add_admin(group, "set", "Set one, by default from the standard input", value_set)), "KEY");
        CLI::Option* file = set.add_option("--file", admin_.value_file, "Take the value from this")->type_name("FILE");
        if (sort == "variable")
            set.add_option_function<std::string>(
                   "VALUE", [this](const std::string& text) { admin_.value = text; }, "The value")
                ->excludes(file);
        with_json(with_repository(add_admin(group, "list", "List them", value_list)));
        CLI::App& remove = with_name(with_repository(add_admin(group, "remove", "Remove one", value_remove)), "KEY");
        for (CLI::App* command : {&set, &remove}) {
            command->add_option("--environment", admin_.environment, "That of an environment")->type_name("NAME");
            if (sort == "secret")
                command->add_flag("--dependabot", admin_.is_for_dependabot,
                                  "That for Dependabot's runs, which get no other secrets");
        }
    }

    void add_environments() {
        CLI::App& group = add_group("environment", "Manage a repository's deployment environments");
        CLI::App& set = with_name(with_repository(add_admin(group, "set", "Set all the rules of one", environment_set)),
                                  "ENVIRONMENT");
        add_list(set, "--branch", admin_.branches, "PATTERN",
                 "Only these branches, or tags behind refs/tags/, may use it");
        set.add_flag("--approval", admin_.needs_approval, "Its jobs wait for 'ciorch approve'");
        with_json(with_repository(add_admin(group, "list", "List them", environment_list)));
        with_name(with_repository(add_admin(group, "remove", "Remove one, with its secrets", environment_remove)),
                  "ENVIRONMENT");
    }

    void add_tokens() {
        CLI::App& group = add_group("token", "Manage a server's tokens");
        CLI::App& create = add_admin(group, "create", "Make one, and print it", token_create);
        create.add_option("--role", admin_.role, "What it may do")
            ->type_name("admin|developer|viewer|agent")
            ->required();
        create.add_option("--name", admin_.name, "To revoke it by, and to name its user in runs")->type_name("NAME");
        with_json(add_admin(group, "list", "List them", token_list));
        with_name(add_admin(group, "revoke", "Revoke one", token_revoke), "NAME");
    }

    void add_agents() {
        CLI::App& group = with_json(add_admin(app_, "agents", "List a server's agents", agents_list));
        group.require_subcommand(0, 1);
        with_name(add_admin(group, "drain", "Have one finish its jobs and end", agents_drain), "AGENT");
        with_name(add_admin(group, "revoke", "Revoke its token, which ends all agents that use it", agents_revoke),
                  "AGENT");
    }

    void add_backup() {
        CLI::App& command =
            add_command(app_, chosen_, "backup", "Write the state to a file, even while it is served", backup, backup_);
        command.add_option("FILE", backup_.file, "A new file, such as ciorch.tar.zst")->required();
        add_server(command, backup_.server);
        add_command(app_, chosen_, "restore", "Fill a new state from a backup", restore, backup_)
            .add_option("FILE", backup_.file, "The backup")
            ->required();
    }

    void add_bundle() {
        add_command(app_, chosen_, "bundle", "Write a folder that runs ciorch on any Linux", bundle, bundle_folder_)
            .add_option("DIR", bundle_folder_, "A new or empty folder")
            ->required();
    }

    CLI::App& app_;
    Chosen& chosen_;
    ServeOptions serve_;
    Strings arguments_;
    AgentOptions agent_;
    ControlOptions control_;
    DispatchOptions dispatch_;
    AdminOptions admin_;
    BackupOptions backup_;
    std::string bundle_folder_;
};

}  // namespace

std::shared_ptr<void> add_fleet_commands(CLI::App& app, Chosen& chosen, const Strings& arguments) {
    return std::make_shared<FleetCommands>(app, chosen, arguments);
}

}  // namespace ciorch::cli
