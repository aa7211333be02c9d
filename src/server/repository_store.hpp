#pragma once

#include <mutex>

#include "ciorch/base/cipher.hpp"
#include "ciorch/coordinator/launch.hpp"
#include "ciorch/git/repository.hpp"
#include "ciorch/store/registry.hpp"

#include "registry_records.hpp"

namespace ciorch::server {

/// How long a write of the daemon waits for another process that holds a database.
constexpr Duration daemon_busy_time = std::chrono::seconds(5);

/// The repositories in the registry, with their credentials, secrets and variables, and the key that seals those. For
/// any thread. All of it throws Error.
class RepositoryStore {
public:
    /// Makes the key the first time. With `key_file` unset, it is where the last daemon had it.
    RepositoryStore(const store::Home& home, const std::optional<Path>& key_file,
                    const Clock& its_clock = system_clock());

    store::Registry registry;
    const Clock& clock;

    /// `what` names it in messages, and is needed again to open it. Nothing stays nothing.
    std::string seal(std::string_view text, std::string_view repository, std::string_view what) const;
    std::string open(std::string_view sealed, std::string_view repository, std::string_view what) const;
    static std::string describe(const NamedValue& secret);

    std::optional<Repository> find_repository(std::string_view name);
    /// Throws net::Refusal when there is none.
    Repository repository(std::string_view name);
    git::Repository mirror_of(const Repository& repository) const;
    std::unique_ptr<forge::Api> api_of(const Repository& repository) const;

    /// Those of the whole repository.
    expr::Object variables(std::string_view repository);
    /// Gives a launch the secrets and environments that its provenance allows, below the secrets that it has, and a
    /// function that brings them up to date from memory. The launch must not outlive this.
    void provide_values(coordinator::Launch& launch);
    /// Call it once a secret, an environment or who may have them has changed in the registry.
    void note_changed_values(const std::string& repository);
    /// The names of the repository's secrets that provide_values() has not given the launch.
    Strings withheld_secrets(const coordinator::Launch& launch);

private:
    /// What provide_values() needs of one repository, with its secrets still sealed.
    struct Values {
        Repository repository;
        std::vector<NamedValue> values;
        std::vector<Environment> environments;
        /// Why they could not be read.
        std::string problem;
    };

    /// Null before the repository's first launch.
    std::shared_ptr<const Values> values_of(const std::string& repository);
    /// Throws Error.
    Values read_values(const std::string& repository);
    void give_values(const Values& values, coordinator::Launch& launch, const StringMap& given) const;

    /// Held while the registry is read for `values_`, so that an older reading never replaces a newer.
    std::mutex reading_mutex_;
    std::mutex values_mutex_;
    std::map<std::string, std::shared_ptr<const Values>> values_;
    store::Home home_;
    Cipher cipher_;
};

Path mirror_folder(const store::Home& home, std::string_view repository);

}  // namespace ciorch::server
