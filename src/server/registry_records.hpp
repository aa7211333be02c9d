#pragma once

// What the registry holds. The member names are the stored format. The key of what belongs to a repository starts with
// key_in() of that.

#include <boost/describe.hpp>

#include "ciorch/base/units.hpp"
#include "ciorch/forge/api.hpp"

namespace ciorch::server {

inline std::string key_in(std::string_view repository, const Strings& parts = {}) {
    return fold_case(repository) + "\n" + join(parts, "\n");
}

/// Of the first three, each may do what those before it may.
enum class Role : std::uint8_t { viewer, developer, admin, agent };
BOOST_DESCRIBE_ENUM(Role, viewer, developer, admin, agent)

/// By its hash.
struct Token {
    static constexpr std::string_view kind = "token";
    std::string name;
    Role role = Role::viewer;
    /// SHA-256, which is enough for a text of 192 random bits.
    std::string hash;
    Timestamp created_at = 0;
    /// As for covers_repository(). With any, the role holds for those alone.
    Strings repositories;
    /// The first link has made it, so nobody knows its text, and it is of use only while a session stands for it.
    bool is_from_link = false;
};
BOOST_DESCRIBE_STRUCT(Token, (), (name, role, hash, created_at, repositories, is_from_link))

struct Repository {
    static constexpr std::string_view kind = "repository";
    std::string name;
    std::string url;
    forge::Kind forge = forge::Kind::git;
    /// These two go over what `url` suggests.
    std::string server_url;
    std::string api_url;
    /// These three are sealed.
    std::string webhook_secret;
    std::string token;
    std::string ssh_key;
    std::string known_hosts;
    std::string ca_file;
    /// In milliseconds; 0 for never, and unset for the default.
    std::optional<std::int64_t> poll;
    bool is_public = false;
    bool allows_pull_request_target = false;
    /// Whether the runs of uploaded working trees get its secrets.
    bool gives_trees_secrets = false;
    /// As in coordinator::TokenPolicy.
    bool defaults_to_write = false;
    bool shares_unscoped_token = false;
    /// The name of the App that is installed on it; empty for none. The next four are from GitHub.
    std::string app;
    std::int64_t installation = 0;
    StringMap app_permissions;
    std::int64_t forge_id = 0;
    std::int64_t owner_id = 0;
    /// How many other repositories have had its name on this server.
    std::int64_t generation = 0;
    /// Whether the App has added it, so that it goes with the installation.
    bool is_from_app = false;

    forge::Address address() const;
    Duration poll_interval() const;
    /// What its mirror, caches and baselines go by.
    std::string storage_name() const { return generation == 0 ? name : fmt::format("{} {}", name, generation); }
    bool has_api() const { return forge != forge::Kind::git && (!token.empty() || !app.empty()); }
};
BOOST_DESCRIBE_STRUCT(Repository, (),
                      (name, url, forge, server_url, api_url, webhook_secret, token, ssh_key, known_hosts, ca_file,
                       poll, is_public, allows_pull_request_target, gives_trees_secrets, defaults_to_write,
                       shares_unscoped_token, app, installation, app_permissions, generation, forge_id, owner_id,
                       is_from_app))

inline std::string owner_of(std::string_view repository) {
    return std::string(repository.substr(0, repository.find('/')));
}

/// A secret or a variable. One of an owner has that in place of a repository in its key.
struct NamedValue {
    static constexpr std::string_view kind = "value";
    std::string name;
    /// Empty for the whole repository.
    std::string environment;
    bool is_secret = false;
    /// Sealed for a secret.
    std::string value;
    Timestamp updated_at = 0;
    /// Such a secret is for Dependabot's runs alone, which get no other. It has no environment.
    bool is_for_dependabot = false;
    /// For one of an owner, as for covers_repository().
    Strings repositories;

    std::string key(std::string_view repository) const {
        if (is_for_dependabot) return key_in(repository, {"secret", "dependabot", fold_case(name)});
        return key_in(repository, {is_secret ? "secret" : "variable", fold_case(environment), fold_case(name)});
    }
};
BOOST_DESCRIBE_STRUCT(NamedValue, (),
                      (name, environment, is_secret, value, updated_at, is_for_dependabot, repositories))

/// By its name in upper case. The rules are those of coordinator::Deployment. The API shows it as it is stored.
struct Environment {
    static constexpr std::string_view kind = "environment";
    std::string name;
    Strings branches;
    bool needs_approval = false;
    /// Who may approve, as for Caller::is(). With none, its repository's administrators may.
    Strings reviewers;
    bool prevents_self_review = false;
    std::int64_t wait_seconds = 0;

    bool is_protected() const { return needs_approval || !branches.empty() || wait_seconds > 0; }
};
BOOST_DESCRIBE_STRUCT(Environment, (), (name, branches, needs_approval, reviewers, prevents_self_review, wait_seconds))

/// By Provenance::approval, which names a pull request and its commit.
struct Approval {
    static constexpr std::string_view kind = "approval";
    std::string approver;
};
BOOST_DESCRIBE_STRUCT(Approval, (), (approver))

/// What the last event for a branch, a tag or `pull/N` said. By that name.
struct SeenRef {
    static constexpr std::string_view kind = "ref";
    std::string name;
    std::string commit;
    /// The last commits that polling found, and whose webhooks may yet come.
    Strings polled;
    /// Of a pull request that the last listing did not have.
    bool was_missing = false;
};
BOOST_DESCRIBE_STRUCT(SeenRef, (), (name, commit, polled, was_missing))

/// When something was last done for a repository, by a word for it.
struct Checkpoint {
    static constexpr std::string_view kind = "moment";
    Timestamp time = 0;
};
BOOST_DESCRIBE_STRUCT(Checkpoint, (), (time))

/// What a pool has started. By the storage's id, the prefix of the pool's names and its own name.
struct PoolRecord {
    static constexpr std::string_view kind = "pool-record";
    std::string name;
    std::string text;
};
BOOST_DESCRIBE_STRUCT(PoolRecord, (), (name, text))

/// There is one, with an empty key.
struct SecretKey {
    static constexpr std::string_view kind = "key";
    /// Empty for the one in the state folder.
    std::string file;
    /// Something sealed with it.
    std::string proof;
};
BOOST_DESCRIBE_STRUCT(SecretKey, (), (file, proof))

}  // namespace ciorch::server
