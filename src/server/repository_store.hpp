#pragma once

#include <mutex>

#include "ciorch/base/cipher.hpp"
#include "ciorch/coordinator/launch.hpp"
#include "ciorch/git/repository.hpp"
#include "ciorch/store/registry.hpp"

#include "apps/app_store.hpp"

namespace ciorch::server {

/// How long a write of the daemon waits for another process that holds a database.
constexpr Duration daemon_busy_time = std::chrono::seconds(5);

/// The repositories in the registry, with their credentials, secrets and variables, and the key that seals those. For
/// any thread. All of it throws Error.
class RepositoryStore {
public:
    /// Makes the key the first time. With `key_file` unset, it is where the last daemon had it.
    RepositoryStore(store::Storage storage, const std::optional<Path>& key_file,
                    const Clock& its_clock = system_clock());

    store::Registry registry;
    const Clock& clock;
    /// Its tokens are kept for all who ask, which changes no repository.
    mutable AppStore apps{registry, cipher_, clock};

    /// `what` names it in messages, and is needed again to open it. Nothing stays nothing.
    std::string seal(std::string_view text, std::string_view repository, std::string_view what) const;
    std::string open(std::string_view sealed, std::string_view repository, std::string_view what) const;
    static std::string describe(const NamedValue& secret);

    std::optional<Repository> find_repository(std::string_view name);
    /// Throws net::Refusal when there is none.
    Repository repository(std::string_view name);
    const store::Storage& storage() const { return storage_; }
    git::Repository mirror_of(const Repository& repository) const;
    std::unique_ptr<forge::Api> api_of(const Repository& repository) const;

    /// The token with which the server fetches the actions and workflows of a run that has no secret GITHUB_TOKEN.
    /// Empty without an App, and when that cannot make one now, since most need none.
    std::string fetch_token(std::string_view name);
    /// Gives a repository that the registry does not list its secrets, variables and environments under a new name,
    /// which it sets. It drops all else that is kept under the new name, unless that is its own.
    void move_settings(Repository& repository, const std::string& name);

    /// Those of the whole repository, over those of its owner.
    expr::Object variables(std::string_view repository);
    /// Gives a launch the secrets and environments that its provenance allows, below the secrets that it has, and a
    /// function that brings them up to date from memory. The launch must not outlive this.
    void provide_values(coordinator::Launch& launch);
    /// Call it once a secret, an environment or who may have them has changed in the registry, for a repository or an
    /// owner.
    void note_changed_values(const std::string& holder);
    /// The names of the repository's secrets that provide_values() has not given the launch.
    Strings withheld_secrets(const coordinator::Launch& launch);

private:
    /// What provide_values() needs of one repository, with its secrets still sealed.
    struct Values {
        Repository repository;
        std::vector<NamedValue> values;
        std::vector<NamedValue> owner_values;
        std::vector<Environment> environments;
        /// Why they could not be read.
        std::string problem;
    };

    /// Null before the repository's first launch.
    std::shared_ptr<const Values> values_of(const std::string& repository);
    /// Throws Error.
    Values read_values(const std::string& repository);
    /// Those of its owner that are meant for it, and whose keys go on with `parts`.
    std::vector<NamedValue> owner_values(std::string_view repository, const Strings& parts);
    void give_values(const Values& values, coordinator::Launch& launch, const StringMap& given) const;

    /// Held while the registry is read for `values_`, so that an older reading never replaces a newer.
    std::mutex reading_mutex_;
    std::mutex values_mutex_;
    std::map<std::string, std::shared_ptr<const Values>> values_;
    store::Storage storage_;
    Cipher cipher_;
};

/// Adds it to the audit log, with the time, and to the server's log. A failure is only logged, since what it tells of
/// has been done.
void record_action(RepositoryStore& repos, store::AuditEntry entry);

/// Throws Error unless the file has the key that the registry's secrets are sealed with, and TemporaryError while the
/// registry has none.
void check_secret_key(store::Registry& registry, const Path& file);

/// As on GitHub, this goes by who caused the event, and a rerun by somebody else does not change it.
bool is_dependabots(const coordinator::RunRequest& request);

Path mirror_folder(const store::Home& home, std::string_view repository);

}  // namespace ciorch::server
