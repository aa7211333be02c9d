#pragma once

// The commands that are one call of the API each. They are as in commands.hpp.

#include "../commands.hpp"

namespace ciorch::cli {

struct RepositorySettings {
    std::optional<std::string> url;
    std::optional<std::string> forge;
    std::optional<std::string> server_url;
    std::optional<std::string> api_url;
    std::optional<std::string> poll;
    /// An empty name removes what was set.
    std::optional<std::string> webhook_secret_file;
    std::optional<std::string> token_file;
    std::optional<std::string> ssh_key_file;
    std::optional<std::string> known_hosts_file;
    std::optional<std::string> ca_file;
    std::optional<bool> is_public;
    std::optional<bool> pull_request_target;
    std::optional<bool> tree_secrets;
};

struct AdminOptions {
    ServerOptions server;
    bool json = false;
    std::string repository;
    RepositorySettings settings;
    std::size_t limit = 20;
    /// `secret` or `variable`
    std::string sort;
    /// Of a secret, variable, environment, token or agent.
    std::string name;
    std::optional<std::string> value;
    std::string value_file;
    std::string environment;
    bool is_for_dependabot = false;
    Strings branches;
    bool needs_approval = false;
    std::string role;
};

using AdminCommand = int(const AdminOptions& options);
AdminCommand repo_add, repo_set, repo_list, repo_remove, repo_deliveries;
AdminCommand value_set, value_list, value_remove;
AdminCommand environment_set, environment_list, environment_remove;
AdminCommand token_create, token_list, token_revoke;
AdminCommand agents_list, agents_drain, agents_revoke;

}  // namespace ciorch::cli
