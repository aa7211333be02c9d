#include "repository_store.hpp"

#include "ciorch/base/glob.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/base/log.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/server/migration.hpp"

namespace ciorch::server {
namespace {

constexpr std::string_view proof_purpose = "the registry";

Cipher load_key(const store::Storage& storage, store::Registry& registry, const std::optional<Path>& given) {
    check_migration(storage, registry);
    const store::Home& home = storage.home;
    const os::Fd one_at_a_time = os::lock(home.server(), os::LockMode::exclusive);
    SecretKey entry = registry.find<SecretKey>("").value_or(SecretKey());
    const bool has_moved = given && *given != std::exchange(entry.file, given->native());
    const Path file = entry.file.empty() ? home.secret_key() : Path(entry.file);
    if (!os::exists(file) && !entry.proof.empty()) {
        throw Error(
            "the secret key {} is missing; put it back, or make an empty file there to go on with a new key, and "
            "set all secrets and credentials again",
            file.string());
    }
    std::string key(os::exists(file) ? trim(value_or_throw(os::read_file(file))) : "");
    if (key.empty()) {
        key = os::random_hex(32);
        os::replace_file(file, key + "\n");
        os::flush_to_disk(value_or_throw(os::open_to_read(file)).get(), "the secret key");
        entry.proof.clear();
    }
    if (key.size() < 32) throw Error("the secret key {} is shorter than 32 characters", file.string());
    Cipher cipher(key);
    const bool is_new = entry.proof.empty();
    if (is_new) entry.proof = cipher.seal("", proof_purpose);
    cipher.open(entry.proof, proof_purpose);
    if (is_new || has_moved) registry.put("", entry);
    return cipher;
}

bool may_have(const coordinator::Launch& launch, const Repository& repository, const NamedValue& secret) {
    if (launch.is_dependabots)
        return secret.is_for_dependabot &&
               launch.request.contexts["github"]["event_name"].string() != "pull_request_target";
    const store::Trust trust = launch.request.provenance.trust;
    if (secret.is_for_dependabot || trust == store::Trust::fork) return false;
    return trust == store::Trust::member ||
           (repository.gives_trees_secrets && secret.environment.empty() && !launch.request.is_unreviewed);
}

std::string purpose_of(std::string_view repository, std::string_view what) {
    return fmt::format("{} of {}", what, repository);
}

}  // namespace

bool is_dependabots(const coordinator::RunRequest& request) {
    if (request.provenance.trust != store::Trust::member) return false;
    const expr::Value& github = request.contexts["github"];
    const std::string& event = github["event_name"].string();
    if (event == "pull_request_target")
        return github["event"]["pull_request"]["user"]["login"].string() == forge::dependabot;
    return request.provenance.actor == forge::dependabot &&
           contains({"push", "create", "pull_request", "pull_request_review", "pull_request_review_comment",
                     "deployment", "deployment_status"},
                    event);
}

forge::Address Repository::address() const {
    forge::Address found = forge::address_of(forge, url, server_url);
    if (!api_url.empty()) found.api_url = api_url;
    if (found.project.empty()) found.project = name;
    return found;
}

Duration Repository::poll_interval() const {
    if (poll) return Duration(*poll);
    // All repositories of an App share one rate limit.
    if (!app.empty()) return std::chrono::minutes(30);
    return std::chrono::minutes(webhook_secret.empty() ? 1 : 5);
}

void record_action(RepositoryStore& repos, store::AuditEntry entry) {
    entry.time = repos.clock.now();
    entry.details = abbreviate(printable(entry.details), 1000);
    const std::string line = fmt::format(
        "{}: {}", entry.actor, join(split_words(join({entry.action, entry.repository, entry.details}, " "), ""), " "));
    try {
        repos.registry.add_to_audit_log(entry);
        log::info("{}", line);
    } catch (const Error& error) {
        log::error("the audit log lacks '{}': {}", line, error.what());
    }
}

void check_secret_key(store::Registry& registry, const Path& file) {
    const auto entry = registry.find<SecretKey>("");
    if (!entry) throw TemporaryError("the server that leads has not started yet");
    try {
        Cipher(trim(value_or_throw(os::read_file(file)))).open(entry->proof, proof_purpose);
    } catch (const Error&) {
        throw Error("{} must be a copy of the secret key of the server that leads", file.string());
    }
}

Path mirror_folder(const store::Home& home, std::string_view repository) {
    return home.mirrors() / sha256_hex(fold_case(repository)).substr(0, 24);
}

RepositoryStore::RepositoryStore(store::Storage storage, const std::optional<Path>& key_file, const Clock& its_clock)
    : registry(storage, daemon_busy_time),
      clock(its_clock),
      storage_(std::move(storage)),
      cipher_(load_key(storage_, registry, key_file)) {}

std::string RepositoryStore::seal(std::string_view text, std::string_view repository, std::string_view what) const {
    return text.empty() ? "" : cipher_.seal(text, purpose_of(repository, what));
}

std::string RepositoryStore::open(std::string_view sealed, std::string_view repository, std::string_view what) const {
    return sealed.empty() ? "" : cipher_.open(sealed, purpose_of(repository, what));
}

std::string RepositoryStore::describe(const NamedValue& secret) {
    if (secret.is_for_dependabot) return "Dependabot's secret " + secret.name;
    return fmt::format("the secret {}{}", secret.name, secret.environment.empty() ? "" : " in " + secret.environment);
}

std::optional<Repository> RepositoryStore::find_repository(std::string_view name) {
    return registry.find<Repository>(key_in(name));
}

Repository RepositoryStore::repository(std::string_view name) {
    if (auto found = find_repository(name)) return std::move(*found);
    throw net::Refusal(404, "the server has no repository {}", printable(name));
}

git::Repository RepositoryStore::mirror_of(const Repository& repository) const {
    git::Remote remote{.url = repository.url,
                       .token = open(repository.token, repository.name, "token"),
                       .ca_file = repository.ca_file,
                       .ssh_key = open(repository.ssh_key, repository.name, "ssh_key"),
                       .known_hosts = repository.known_hosts};
    if (!repository.app.empty()) remote.make_token = [this, repository] { return apps.server_token(repository); };
    return {mirror_folder(storage_.data, repository.storage_name()), std::move(remote)};
}

std::unique_ptr<forge::Api> RepositoryStore::api_of(const Repository& repository) const {
    const forge::Address address = repository.address();
    if (repository.app.empty())
        return std::make_unique<forge::Api>(repository.forge, address, open(repository.token, repository.name, "token"),
                                            repository.ca_file);
    return std::make_unique<forge::Api>(
        repository.forge, address, [this, repository] { return apps.server_token(repository); }, repository.ca_file);
}

std::string RepositoryStore::fetch_token(std::string_view name) {
    const Repository known = repository(name);
    try {
        return known.app.empty() ? "" : apps.server_token(known);
    } catch (const Error& error) {
        log::warning("{}: actions are fetched with no token: {}", known.name, error.what());
        return {};
    }
}

void RepositoryStore::move_settings(Repository& repository, const std::string& name) {
    const std::string earlier = std::exchange(repository.name, name);
    std::vector<NamedValue> values = registry.list<NamedValue>(key_in(earlier));
    const std::vector<Environment> environments = registry.list<Environment>(key_in(earlier));
    if (!earlier.empty()) registry.remove_all(key_in(earlier));
    registry.remove_all(key_in(name));
    for (const auto& [what, member] : {std::pair{"webhook_secret", &repository.webhook_secret},
                                       {"token", &repository.token},
                                       {"ssh_key", &repository.ssh_key}})
        *member = seal(open(*member, earlier, what), name, what);
    for (const Environment& each : environments) registry.put(key_in(name, {fold_case(each.name)}), each);
    for (NamedValue& each : values) {
        if (each.is_secret) each.value = seal(open(each.value, earlier, describe(each)), name, describe(each));
        registry.put(each.key(name), each);
    }
}

std::vector<NamedValue> RepositoryStore::owner_values(std::string_view repository, const Strings& parts) {
    return filter_items(registry.list<NamedValue>(key_in(owner_of(repository), parts)),
                        [&](const NamedValue& each) { return covers_repository(each.repositories, repository); });
}

expr::Object RepositoryStore::variables(std::string_view repository) {
    expr::Object variables;
    for (const NamedValue& each : owner_values(repository, {"variable", "", ""})) variables.set(each.name, each.value);
    for (const NamedValue& each : registry.list<NamedValue>(key_in(repository, {"variable", "", ""})))
        variables.set(each.name, each.value);
    return variables;
}

void RepositoryStore::provide_values(coordinator::Launch& launch) {
    const std::string& repository = launch.request.provenance.repository;
    {
        const std::scoped_lock reading(reading_mutex_);
        if (const auto known = values_of(repository); !known || !known->problem.empty()) {
            auto values = std::make_shared<const Values>(read_values(repository));
            const std::scoped_lock lock(values_mutex_);
            values_[fold_case(repository)] = std::move(values);
        }
    }
    launch.is_dependabots = is_dependabots(launch.request);
    launch.refresh_values = [this, given = launch.secrets,
                             known = std::shared_ptr<const Values>()](coordinator::Launch& its) mutable {
        const auto current = values_of(its.request.provenance.repository);
        if (current != known) give_values(*current, its, given);
        known = current;
    };
    launch.refresh_values(launch);
}

void RepositoryStore::note_changed_values(const std::string& holder) {
    const std::scoped_lock reading(reading_mutex_);
    // Only a thread that holds the lock above changes `values_`.
    for (auto& [repository, known] : values_) {
        if (repository != fold_case(holder) && owner_of(repository) != fold_case(holder)) continue;
        Values values;
        try {
            values = read_values(known->repository.name);
        } catch (const Error& error) {
            values.repository.name = known->repository.name;
            values.problem = error.what();
        }
        const std::scoped_lock lock(values_mutex_);
        known = std::make_shared<const Values>(std::move(values));
    }
}

std::shared_ptr<const RepositoryStore::Values> RepositoryStore::values_of(const std::string& repository) {
    const std::scoped_lock lock(values_mutex_);
    const auto found = values_.find(fold_case(repository));
    return found == values_.end() ? nullptr : found->second;
}

RepositoryStore::Values RepositoryStore::read_values(const std::string& repository) {
    const auto found = find_repository(repository);
    if (!found) throw Error("the repository {} was removed", repository);
    // The rules are read last, so a secret that was read has rules that are no older than itself.
    return {*found, registry.list<NamedValue>(key_in(repository)), owner_values(repository, {}),
            registry.list<Environment>(key_in(repository))};
}

void RepositoryStore::give_values(const Values& values, coordinator::Launch& launch, const StringMap& given) const {
    if (!values.problem.empty()) throw Error("{}", values.problem);
    StringMap secrets = given;
    decltype(launch.deployments) deployments;
    for (const Environment& each : values.environments)
        deployments[fold_case(each.name)] = {.name = each.name,
                                             .branches = each.branches,
                                             .needs_approval = each.needs_approval,
                                             .wait = std::chrono::seconds(each.wait_seconds)};
    for (const NamedValue& each : values.values) {
        const auto deployment = deployments.find(fold_case(each.environment));
        if (!each.environment.empty() && deployment == deployments.end()) continue;
        if (!each.is_secret) {
            if (!each.environment.empty()) deployment->second.variables[each.name] = each.value;
        } else if (may_have(launch, values.repository, each)) {
            (each.environment.empty() ? secrets : deployment->second.secrets)
                .emplace(each.name, open(each.value, launch.request.provenance.repository, describe(each)));
        }
    }
    for (const NamedValue& each : values.owner_values) {
        // Whoever has opened the repository's secrets to working trees has not spoken for the owner's.
        if (each.is_secret && launch.request.provenance.trust == store::Trust::member &&
            may_have(launch, values.repository, each))
            secrets.emplace(each.name, open(each.value, fold_case(owner_of(values.repository.name)), describe(each)));
    }
    launch.tokens.mintable_scopes = values.repository.app_permissions;
    launch.tokens.defaults_to_write = values.repository.defaults_to_write;
    launch.tokens.shares_unscoped_token = values.repository.shares_unscoped_token;
    launch.deployments = std::move(deployments);
    launch.secrets = std::move(secrets);
}

Strings RepositoryStore::withheld_secrets(const coordinator::Launch& launch) {
    Strings names;
    const std::string& repository = launch.request.provenance.repository;
    const Strings secrets{"secret", "", ""};
    for (const auto& values :
         {registry.list<NamedValue>(key_in(repository, secrets)), owner_values(repository, secrets)}) {
        for (const NamedValue& each : values) {
            if (!launch.secrets.contains(each.name) && !contains(names, each.name)) names.push_back(each.name);
        }
    }
    return names;
}

}  // namespace ciorch::server
