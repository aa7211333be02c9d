#include "repository_store.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::server {
namespace {

constexpr std::string_view proof_purpose = "the registry";

Cipher load_key(const store::Home& home, store::Registry& registry, const std::optional<Path>& given) {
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

/// As on GitHub, this goes by who caused the event, and a rerun by somebody else does not change it.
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

bool may_have(const coordinator::Launch& launch, const Repository& repository, const NamedValue& secret) {
    if (launch.is_dependabots)
        return secret.is_for_dependabot &&
               launch.request.contexts["github"]["event_name"].string() != "pull_request_target";
    const store::Trust trust = launch.request.provenance.trust;
    if (secret.is_for_dependabot || trust == store::Trust::fork) return false;
    return trust == store::Trust::member || (repository.gives_trees_secrets && secret.environment.empty());
}

std::string purpose_of(std::string_view repository, std::string_view what) {
    return fmt::format("{} of {}", what, repository);
}

}  // namespace

forge::Address Repository::address() const {
    forge::Address found = forge::address_of(forge, url, server_url);
    if (!api_url.empty()) found.api_url = api_url;
    if (found.project.empty()) found.project = name;
    return found;
}

Duration Repository::poll_interval() const {
    return poll ? Duration(*poll) : std::chrono::minutes(webhook_secret.empty() ? 1 : 5);
}

Path mirror_folder(const store::Home& home, std::string_view repository) {
    return home.mirrors() / sha256_hex(fold_case(repository)).substr(0, 24);
}

RepositoryStore::RepositoryStore(const store::Home& home, const std::optional<Path>& key_file, const Clock& its_clock)
    : registry(home, daemon_busy_time), clock(its_clock), home_(home), cipher_(load_key(home, registry, key_file)) {}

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
    const Strings names = map_items(registry.list<Repository>(), &Repository::name);
    throw net::Refusal(404, "the server has no repository {}{}", printable(name),
                       names.empty() ? "; add it with 'ciorch repo add'" : suggest(name, names));
}

git::Repository RepositoryStore::mirror_of(const Repository& repository) const {
    return {mirror_folder(home_, repository.name),
            {.url = repository.url,
             .token = open(repository.token, repository.name, "token"),
             .ca_file = repository.ca_file,
             .ssh_key = open(repository.ssh_key, repository.name, "ssh_key"),
             .known_hosts = repository.known_hosts}};
}

std::unique_ptr<forge::Api> RepositoryStore::api_of(const Repository& repository) const {
    return std::make_unique<forge::Api>(repository.forge, repository.address(),
                                        open(repository.token, repository.name, "token"), repository.ca_file);
}

expr::Object RepositoryStore::variables(std::string_view repository) {
    expr::Object variables;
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

void RepositoryStore::note_changed_values(const std::string& repository) {
    const std::scoped_lock reading(reading_mutex_);
    if (!values_of(repository)) return;
    Values values;
    try {
        values = read_values(repository);
    } catch (const Error& error) {
        values.problem = error.what();
    }
    const std::scoped_lock lock(values_mutex_);
    values_[fold_case(repository)] = std::make_shared<const Values>(std::move(values));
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
    return {*found, registry.list<NamedValue>(key_in(repository)), registry.list<Environment>(key_in(repository))};
}

void RepositoryStore::give_values(const Values& values, coordinator::Launch& launch, const StringMap& given) const {
    if (!values.problem.empty()) throw Error("{}", values.problem);
    StringMap secrets = given;
    decltype(launch.deployments) deployments;
    for (const Environment& each : values.environments)
        deployments[fold_case(each.name)] = {each.name, each.branches, each.needs_approval};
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
    launch.deployments = std::move(deployments);
    launch.secrets = std::move(secrets);
}

Strings RepositoryStore::withheld_secrets(const coordinator::Launch& launch) {
    Strings names;
    for (const NamedValue& each :
         registry.list<NamedValue>(key_in(launch.request.provenance.repository, {"secret", "", ""}))) {
        if (!launch.secrets.contains(each.name)) names.push_back(each.name);
    }
    return names;
}

}  // namespace ciorch::server
