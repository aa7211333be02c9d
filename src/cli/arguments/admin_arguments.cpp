#include "../commands/administration.hpp"
#include "arguments.hpp"

namespace ciorch::cli {
namespace {

/// The commands of administration.hpp, which share their options.
class AdminCommands {
public:
    explicit AdminCommands(CommandLine& line) : line_(line) {}

    void add_repositories() {
        line_.add("repo", "Manage a server's repositories");
        add_repository_settings(add("repo add", "Add a repository", repo_add, "OWNER/NAME --json"), true);
        add_repository_settings(add("repo set", "Change a repository's settings", repo_set, "OWNER/NAME --json"),
                                false);
        add("repo list", "List the repositories and their current problems", repo_list, "--json");
        add("repo remove", "Remove a repository and its secrets", repo_remove, "OWNER/NAME");
        CLI::App& deliveries = add("repo deliveries", "Show why a repository's events did or did not start runs",
                                   repo_deliveries, "OWNER/NAME --json");
        add_value(deliveries, "-n,--limit", options_->limit, "N", "The number of entries to list")
            ->capture_default_str();
    }

    void add_values(const std::string& sort) {
        CLI::App& group = line_.add(sort, fmt::format("Manage the {}s of a repository, or of an owner", sort));
        group.preparse_callback([options = options_, sort](std::size_t) { options->sort = sort; });
        CLI::App& set = add(sort + " set", "Set a value, which is read from standard input by default", value_set,
                            "OWNER[/NAME] KEY");
        add_list(set, "--repo", options_->repositories, "NAME",
                 "Limit an owner's value to this repository; * matches any text");
        CLI::Option* file = add_value(set, "--file", options_->value_file, "FILE", "Read the value from this file");
        const auto take = [&value = options_->value](const std::string& text) { value = text; };
        if (sort == "variable") set.add_option_function<std::string>("VALUE", take, "The value")->excludes(file);
        add(sort + " list", "List the entries of a repository or owner", value_list, "OWNER[/NAME] --json");
        CLI::App& remove = add(sort + " remove", "Remove an entry", value_remove, "OWNER[/NAME] KEY");
        for (CLI::App* command : {&set, &remove}) {
            add_value(*command, "--environment", options_->environment, "NAME", "Apply to this deployment environment");
            if (sort == "secret")
                command->add_flag("--dependabot", options_->is_for_dependabot,
                                  "Apply to the secrets for Dependabot's runs, which get no other secrets");
        }
    }

    void add_environments() {
        line_.add("environment", "Manage a repository's deployment environments");
        CLI::App& set = add("environment set", "Create an environment, or replace all its rules", environment_set,
                            "OWNER/NAME ENVIRONMENT");
        add_list(set, "--branch", options_->branches, "PATTERN",
                 "Allow only matching branches to use it; write tags as refs/tags/PATTERN");
        set.add_flag("--approval", options_->needs_approval, "Make its jobs wait for 'ciorch approve'");
        add_list(set, "--reviewer", options_->reviewers, "WHO",
                 "Only this person, group or token may approve; implies --approval");
        set.add_flag("--no-self-approval", options_->prevents_self_review,
                     "The person who started the run may not approve it; implies --approval");
        add_value(set, "--wait", options_->wait, "TIME", "Make its jobs wait this long before they start");
        add("environment list", "List a repository's environments", environment_list, "OWNER/NAME --json");
        add("environment remove", "Remove an environment and its secrets", environment_remove,
            "OWNER/NAME ENVIRONMENT");
    }

    void add_tokens() {
        line_.add("token", "Manage a server's tokens");
        CLI::App& create = add("token create", "Create a token and print it", token_create, "");
        add_value(create, "--role", options_->role, "admin|developer|viewer|agent",
                  "The role that decides what the token may do")
            ->required();
        add_value(create, "--name", options_->name, "NAME",
                  "A name for the token, shown in runs and used to revoke it");
        add_list(create, "--repo", options_->repositories, "OWNER/NAME",
                 "Apply only to this repository; * matches any text");
        add("token list", "List the tokens", token_list, "--json");
        add("token revoke", "Revoke a token", token_revoke, "NAME");
    }

    void add_apps() {
        line_.add("app", "Manage a server's GitHub Apps");
        CLI::App& connect = add("app connect", "Print a link that creates a GitHub App for an organisation",
                                app_connect, "ORGANISATION");
        add_member(connect, "--name", "name", "NAME", "The App's name on the ciorch server; by default github");
        add_member(connect, "--forge-url", "server_url", "URL",
                   "The URL of a GitHub Enterprise Server; by default https://github.com");
        add_member(connect, "--api-url", "api_url", "URL",
                   "The URL of GitHub's API, if it cannot be derived from --forge-url");
        add_member(connect, "--forge-ca-file", "ca_file", "FILE",
                   "A file on the server with the certificate authorities to trust for the Git host");
        add_switch(connect, "--user", "user", "ORGANISATION is the name of a personal account");
        add("app list", "List the Apps and their current problems", app_list, "--json");
        add("app sync", "Refresh an App's list of repositories from GitHub", app_sync, "NAME");
        add("app remove", "Remove an App and the repositories that it added", app_remove, "NAME");
        line_.add("oidc", "Manage the keys that sign the jobs' OpenID Connect tokens");
        add_switch(add("oidc rotate", "Sign with a new key from now on", oidc_rotate, ""), "--revoke", "revoke",
                   "Stop publishing the earlier keys at once");
    }

    void add_people() {
        add("people", "List the people who have signed in to a server", people_list, "--json").require_subcommand(0, 1);
        add("people remove", "Sign out a person, named as PROVIDER:LOGIN, and free their name", people_remove,
            "PERSON");
        line_.add("role", "Manage the roles of people and groups");
        CLI::App& grant =
            add("role grant", "Give a role to PROVIDER:LOGIN, PROVIDER:@GROUP or PROVIDER:*", role_grant, "WHO");
        grant.add_option("ROLE", options_->role, "admin, developer or viewer")->required();
        add("role list", "List the roles that have been granted", role_list, "--json");
        for (CLI::App* command :
             {&grant, &add("role revoke", "Revoke the role of a person or group", role_revoke, "WHO")})
            add_value(*command, "--repo", options_->repository, "OWNER/NAME",
                      "Apply to this repository instead of the whole server; * matches any text");
        CLI::App& log =
            add("audit", "Show the audit log of changes, approvals, cancellations and sign-ins, newest first", audit,
                "--json");
        add_value(log, "--repo", options_->repository, "OWNER/NAME", "List only the entries for this repository");
        add_value(log, "-n,--limit", options_->limit, "N", "The number of entries to list")->capture_default_str();
    }

    void add_notifications() {
        line_.add("notification", "Manage notifications about broken or recovered branches and pending approvals");
        CLI::App& set =
            add("notification set", "Create a notification, or replace all its settings", notification_set, "NAME");
        add_list(set, "--mail", options_->mail, "ADDRESS", "Send mail to this address");
        add_value(set, "--webhook-file", options_->value_file, "FILE",
                  "Post messages in Slack's format to the URL in this file");
        add_list(set, "--repo", options_->repositories, "OWNER/NAME",
                 "Apply only to this repository; * matches any text");
        add_list(set, "--branch", options_->branches, "PATTERN",
                 "Notify about matching branches; by default only the default branch");
        add_list(set, "--event", options_->events, "broken|recovered|approval",
                 "Notify only about this event; by default about all");
        add("notification list", "List the notifications and their current problems", notification_list, "--json");
        add("notification test", "Send a test message", notification_test, "NAME");
        add("notification remove", "Remove a notification", notification_remove, "NAME");
    }

    void add_agents() {
        add("agents", "List a server's agents", agents_list, "--json").require_subcommand(0, 1);
        add("agents drain", "Let an agent finish its jobs and then exit", agents_drain, "AGENT");
        add("agents revoke", "Revoke an agent's token, which stops all agents that use it", agents_revoke, "AGENT");
    }

private:
    /// Each word of `usage` is `--json`, `OWNER/NAME`, `OWNER[/NAME]`, or what stands for AdminOptions::name.
    CLI::App& add(std::string_view path, const std::string& help, AdminCommand* function, std::string_view usage) {
        auto [command, options] = line_.add(path, help, function, options_);
        add_server(command, options.server);
        for (const std::string& word : split_words(usage)) {
            if (word == "--json") {
                command.add_flag(word, options.json, "Print JSON");
            } else if (word.starts_with("OWNER")) {
                command
                    .add_option(word, options.repository,
                                word == "OWNER/NAME" ? "The repository" : "The repository, or an owner")
                    ->required();
            } else {
                command.add_option(word, options.name, "The name of the item that the command acts on")->required();
            }
        }
        return command;
    }

    /// These two are for a member of AdminOptions::settings.
    CLI::Option* add_member(CLI::App& command, const char* name, const char* member, const char* form,
                            const char* help) {
        const auto take = [&settings = options_->settings, member](const std::string& text) {
            settings[member] = text;
        };
        return command.add_option_function<std::string>(name, take, help)->type_name(form);
    }

    void add_switch(CLI::App& command, const char* names, const char* member, const char* help) {
        const auto take = [&settings = options_->settings, member](std::int64_t count) {
            settings[member] = count > 0;
        };
        command.add_flag_function(names, take, help);
    }

    void add_repository_settings(CLI::App& command, bool is_new) {
        add_member(command, "--url", "url", "URL", "The Git URL that the server fetches from")->required(is_new);
        add_member(command, "--forge", "forge", "github|gitea|gitlab|git",
                   "The kind of Git host (forge); use gitea for Forgejo")
            ->required(is_new);
        add_member(command, "--webhook-secret-file", "webhook_secret", "FILE",
                   "A file with the secret that signs the repository's webhooks");
        add_member(command, "--forge-token-file", "token", "FILE",
                   "A file with the token that the server uses to fetch and to post commit statuses");
        add_member(command, "--ssh-key-file", "ssh_key", "FILE", "A private SSH key that the server fetches with");
        add_member(command, "--known-hosts-file", "known_hosts", "FILE",
                   "An SSH known_hosts file; by default the first host key seen is trusted");
        add_member(command, "--forge-ca-file", "ca_file", "FILE",
                   "A file on the server with the certificate authorities to trust for the Git host");
        add_member(command, "--forge-url", "server_url", "URL",
                   "The value of github.server_url, if it cannot be derived from --url");
        add_member(command, "--api-url", "api_url", "URL",
                   "The URL of the Git host's API, if it cannot be derived from --url");
        add_member(command, "--poll", "poll", "TIME|off",
                   "How often to poll for changes; by default 1m, or 5m with a webhook secret");
        add_member(command, "--default-permissions", "default_permissions", "read|write",
                   "With a GitHub App, the token permissions of jobs with no 'permissions' key; by default read");
        add_switch(command, "--public,!--private", "public", "Whether its runs can be read with no token");
        add_switch(command, "--pull-request-target,!--no-pull-request-target", "pull_request_target",
                   "Whether the pull_request_target event starts runs");
        add_switch(command, "--tree-secrets,!--no-tree-secrets", "tree_secrets",
                   "Whether 'run --server' gets its secrets, which lets every developer's token read them");
        add_switch(command, "--unscoped-token,!--no-unscoped-token", "unscoped_token",
                   "Whether jobs get the secret GITHUB_TOKEN even if it may allow more than their 'permissions'");
    }

    CommandLine& line_;
    std::shared_ptr<AdminOptions> options_ = std::make_shared<AdminOptions>();
};

}  // namespace

void add_admin_commands(CommandLine& line) {
    AdminCommands admin(line);
    admin.add_repositories();
    admin.add_apps();
    for (const char* sort : {"secret", "variable"}) admin.add_values(sort);
    admin.add_environments();
    admin.add_tokens();
    admin.add_people();
    admin.add_notifications();
    admin.add_agents();
}

}  // namespace ciorch::cli
