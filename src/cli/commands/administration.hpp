#pragma once

// The commands that are one call of the API each. They are as in commands.hpp.

#include "ciorch/base/json.hpp"

#include "../commands.hpp"

namespace ciorch::cli {

struct AdminOptions {
    ServerOptions server;
    bool json = false;
    std::string repository;
    /// The given members of a repository, as the API has them. In place of a secret is the name of its file, or an
    /// empty text that removes it.
    Json settings = Json::object();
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
