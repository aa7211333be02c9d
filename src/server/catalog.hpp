#pragma once

#include <atomic>

#include "ciorch/base/cipher.hpp"
#include "ciorch/coordinator/launch.hpp"
#include "ciorch/git/repository.hpp"
#include "ciorch/store/registry.hpp"

#include "entries.hpp"

namespace ciorch::server {

/// The registry, with the key to its secrets. For any thread. All of it throws Error.
class Catalog {
public:
    /// Makes the key the first time. With `key_file` unset, it is where the last daemon had it.
    Catalog(const store::Home& home, const std::optional<Path>& key_file);

    store::Registry registry;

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
    /// Gives a launch the secrets and environments that its provenance allows, below the secrets that it has, and the
    /// means to read them anew. The launch must not outlive the catalog.
    void furnish(coordinator::Launch& launch);
    /// Call it once a secret, an environment or who may have them has changed in the registry.
    void note_changed_values() { ++values_revision_; }
    /// The names of the repository's secrets that furnish() has not given the launch.
    Strings withheld_secrets(const coordinator::Launch& launch);

private:
    void read_values(coordinator::Launch& launch, const StringMap& given);

    std::atomic<std::uint64_t> values_revision_ = 0;
    store::Home home_;
    Cipher cipher_;
};

Path mirror_folder(const store::Home& home, std::string_view repository);

}  // namespace ciorch::server
