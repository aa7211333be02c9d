#include "../commands/administration.hpp"
#include "arguments.hpp"

namespace ciorch::cli {
namespace {

void add_agent_flags(CLI::App& command, AgentFlags& flags) {
    const auto add_choice = [&](const char* name, std::string& value, const Strings& choices, const char* help) {
        add_value(command, name, value, join(choices, "|"), help)->check(CLI::IsMember(choices).description(""));
    };
    add_choice("--log-level", flags.log.level, LogFlags::levels, "The lowest level that is logged; by default info");
    add_choice("--log-format", flags.log.format, LogFlags::formats, "With json, each line of the log is a JSON object");
    add_value(command, "--name", flags.name, "NAME", "The agent's name; by default the machine's")
        ->group(machine_group);
    add_list(command, "--label", flags.labels, "L", "A further label to answer to")->group(machine_group);
    add_setting_flags(command, flags.settings, settings::names_of({settings::Scope::machine, settings::Scope::job}),
                      machine_group);
}

void add_process_commands(CommandLine& line) {
    constexpr const char* check_help = "Only read the settings, and say what is wrong in them";
    auto [serve_command, serving] = line.add("serve", "Run the server, with an agent", serve);
    add_value(serve_command, "--listen", serving.listen, "HOST:PORT", "By default 127.0.0.1:8750");
    add_value(serve_command, "--config", serving.config_file, "FILE", "Settings, as YAML");
    serve_command.add_flag("--no-agent", serving.no_agent, "Run no job on this machine");
    serve_command.add_flag("--check", serving.only_checks, check_help)->needs("--config");
    add_agent_flags(serve_command, serving.flags);
    serve_command.parse_complete_callback([&line, &command = serve_command, &options = serving] {
        options.has_agent_flags = line.has_option_of(command, machine_group);
    });

    auto [agent_command, working] = line.add("agent", "Run a server's jobs on this machine", run_agent);
    working.version = replace_all(line.app.version(), "ciorch ", "");
    add_server(agent_command, working.server);
    add_value(agent_command, "--config", working.config_file, "FILE", "Settings, as YAML");
    agent_command.add_flag("--once", working.once, "End after one job");
    agent_command.add_flag("--check", working.only_checks, check_help)->needs("--config");
    add_agent_flags(agent_command, working.flags);
    agent_command.add_option("--built-in", working.built_in)->group("");
}

void add_control_commands(CommandLine& line) {
    auto [cancel_command, cancelling] = line.add("cancel", "Cancel a run", cancel);
    cancel_command.add_flag("--force", cancelling.force, "With no grace period, and no always() steps");
    add_run(cancel_command, cancelling.run);
    add_server(cancel_command, cancelling.server);

    auto [approve_command, approval] = line.add("approve", "Let one commit of a fork, or one deployment, run", approve);
    add_value(approve_command, "--commit", approval.commit, "SHA", "The fork's commit that you have read");
    add_value(approve_command, "--environment", approval.environment, "NAME", "The deployment's environment");
    add_value(approve_command, "--job", approval.job, "ID", "The deployment's job, if several use that environment");
    approve_command.add_option("RUN", approval.run, "An id; last only with --commit")->required();
    add_server(approve_command, approval.server);

    auto [command, options] =
        line.add("dispatch", "Start a workflow_dispatch on a server, and print the run's id", dispatch);
    command.add_option("OWNER/NAME", options.repository, "The repository")->required();
    command.add_option("WORKFLOW", options.workflow, "Its file's name")->required();
    add_value(command, "--ref", options.ref, "REF", "A branch, tag or commit; by default the default branch");
    add_list(command, "--input", options.inputs, "K=V", "An input");
    command.add_flag("-f,--follow", options.follow, "Show the run until it ends, and exit as 'run' does");
    add_server(command, options.server);
}

/// The commands of administration.hpp, which share their options.
class AdminCommands {
public:
    explicit AdminCommands(CommandLine& line) : line_(line) {}

    void add_repositories() {
        line_.add("repo", "Manage a server's repositories");
        add_repository_settings(add("repo add", "Add one", repo_add, "OWNER/NAME --json"), true);
        add_repository_settings(add("repo set", "Change its settings", repo_set, "OWNER/NAME --json"), false);
        add("repo list", "List them, with what fails for each", repo_list, "--json");
        add("repo remove", "Remove one, with its secrets", repo_remove, "OWNER/NAME");
        CLI::App& deliveries = add("repo deliveries", "Tell why its events did or did not start runs", repo_deliveries,
                                   "OWNER/NAME --json");
        add_value(deliveries, "-n,--limit", options_->limit, "N", "How many")->capture_default_str();
    }

    void add_values(const std::string& sort) {
        CLI::App& group = line_.add(sort, fmt::format("Manage a repository's {}s", sort));
        group.preparse_callback([options = options_, sort](std::size_t) { options->sort = sort; });
        CLI::App& set = add(sort + " set", "Set one, by default from the standard input", value_set, "OWNER/NAME KEY");
        CLI::Option* file = add_value(set, "--file", options_->value_file, "FILE", "Take the value from this");
        const auto take = [&value = options_->value](const std::string& text) { value = text; };
        if (sort == "variable") set.add_option_function<std::string>("VALUE", take, "The value")->excludes(file);
        add(sort + " list", "List them", value_list, "OWNER/NAME --json");
        CLI::App& remove = add(sort + " remove", "Remove one", value_remove, "OWNER/NAME KEY");
        for (CLI::App* command : {&set, &remove}) {
            add_value(*command, "--environment", options_->environment, "NAME", "That of an environment");
            if (sort == "secret")
                command->add_flag("--dependabot", options_->is_for_dependabot,
                                  "That for Dependabot's runs, which get no other secrets");
        }
    }

    void add_environments() {
        line_.add("environment", "Manage a repository's deployment environments");
        CLI::App& set = add("environment set", "Set all the rules of one", environment_set, "OWNER/NAME ENVIRONMENT");
        add_list(set, "--branch", options_->branches, "PATTERN",
                 "Only these branches, or tags behind refs/tags/, may use it");
        set.add_flag("--approval", options_->needs_approval, "Its jobs wait for 'ciorch approve'");
        add("environment list", "List them", environment_list, "OWNER/NAME --json");
        add("environment remove", "Remove one, with its secrets", environment_remove, "OWNER/NAME ENVIRONMENT");
    }

    void add_tokens() {
        line_.add("token", "Manage a server's tokens");
        CLI::App& create = add("token create", "Make one, and print it", token_create, "");
        add_value(create, "--role", options_->role, "admin|developer|viewer|agent", "What it may do")->required();
        add_value(create, "--name", options_->name, "NAME", "To revoke it by, and to name its user in runs");
        add("token list", "List them", token_list, "--json");
        add("token revoke", "Revoke one", token_revoke, "NAME");
    }

    void add_agents() {
        add("agents", "List a server's agents", agents_list, "--json").require_subcommand(0, 1);
        add("agents drain", "Have one finish its jobs and end", agents_drain, "AGENT");
        add("agents revoke", "Revoke its token, which ends all agents that use it", agents_revoke, "AGENT");
    }

private:
    /// Each word of `usage` is `--json`, `OWNER/NAME`, or what stands for AdminOptions::name.
    CLI::App& add(std::string_view path, const std::string& help, AdminCommand* function, std::string_view usage) {
        auto [command, options] = line_.add(path, help, function, options_);
        add_server(command, options.server);
        for (const std::string& word : split_words(usage)) {
            if (word == "--json") {
                command.add_flag(word, options.json, "Print JSON");
            } else if (word == "OWNER/NAME") {
                command.add_option(word, options.repository, "The repository")->required();
            } else {
                command.add_option(word, options.name, "Its name")->required();
            }
        }
        return command;
    }

    void add_repository_settings(CLI::App& command, bool is_new) {
        Json& settings = options_->settings;
        const auto add_text = [&](const char* name, const char* member, const char* form, const char* help) {
            const auto take = [&settings, member](const std::string& text) { settings[member] = text; };
            return command.add_option_function<std::string>(name, take, help)->type_name(form);
        };
        add_text("--url", "url", "URL", "What the server fetches from")->required(is_new);
        add_text("--forge", "forge", "github|gitea|gitlab|git", "Its kind; gitea is Forgejo too")->required(is_new);
        add_text("--webhook-secret-file", "webhook_secret", "FILE", "What its webhooks are signed with");
        add_text("--forge-token-file", "token", "FILE", "The server's token, to fetch and to post statuses");
        add_text("--ssh-key-file", "ssh_key", "FILE", "A private key to fetch with");
        add_text("--known-hosts-file", "known_hosts", "FILE", "For SSH; by default the host's first key is kept");
        add_text("--forge-ca-file", "ca_file", "FILE", "Certificates to trust, in a file on the server");
        add_text("--forge-url", "server_url", "URL", "github.server_url, when --url does not tell");
        add_text("--api-url", "api_url", "URL", "The forge's API, when --url does not tell");
        add_text("--poll", "poll", "TIME|off", "By default 1m, or 5m with a webhook secret");
        const auto add_switch = [&](const char* names, const char* member, const char* help) {
            const auto take = [&settings, member](std::int64_t count) { settings[member] = count > 0; };
            command.add_flag_function(names, take, help);
        };
        add_switch("--public,!--private", "public", "Whether its runs can be read with no token");
        add_switch("--pull-request-target,!--no-pull-request-target", "pull_request_target",
                   "Whether that event starts runs");
        add_switch("--tree-secrets,!--no-tree-secrets", "tree_secrets",
                   "Whether 'run --server' gets its secrets, which lets every developer's token read them");
    }

    CommandLine& line_;
    std::shared_ptr<AdminOptions> options_ = std::make_shared<AdminOptions>();
};

}  // namespace

void add_fleet_commands(CommandLine& line) {
    add_process_commands(line);
    add_control_commands(line);
    AdminCommands admin(line);
    admin.add_repositories();
    for (const char* sort : {"secret", "variable"}) admin.add_values(sort);
    admin.add_environments();
    admin.add_tokens();
    admin.add_agents();

    auto [backup_command, saving] = line.add("backup", "Write the state to a file, even while it is served", backup);
    backup_command.add_option("FILE", saving.file, "A new file, such as ciorch.tar.zst")->required();
    add_server(backup_command, saving.server);
    auto [restore_command, file] = line.add("restore", "Fill a new state from a backup", restore);
    restore_command.add_option("FILE", file, "The backup")->required();
    auto [bundle_command, folder] = line.add("bundle", "Write a folder that runs ciorch on any Linux", bundle);
    bundle_command.add_option("DIR", folder, "A new or empty folder")->required();
}

}  // namespace ciorch::cli
