#include "polling.hpp"

#include <algorithm>

#include "ciorch/base/log.hpp"

#include "event_runs.hpp"

namespace ciorch::server {
namespace {

using expr::Object;
using expr::Value;

constexpr std::string_view pull_prefix = "pull/";

Value describe_commit(const git::Commit& commit) {
    const Object author{{"name", commit.author_name}, {"email", commit.author_email}};
    return Object{{"id", commit.id},
                  {"message", commit.message},
                  {"timestamp", commit.time},
                  {"author", author},
                  {"committer", author}};
}

Value describe_push(const Repository& repository, const git::Repository& mirror, const SeenRef& seen,
                    const std::string& after) {
    constexpr std::size_t most_commits = 20;
    const bool is_new = seen.commit.empty();
    const git::Commit head = mirror.read(after, {}, 0).value_or(git::Repository::Contents{{after}}).commit;
    const auto base = is_new ? mirror.merge_base("refs/heads/" + mirror.default_branch(), after) : seen.commit;
    const std::vector<git::Commit> pushed = mirror.commits(base ? Strings{*base} : Strings(), after, most_commits);
    const bool is_forced = !is_new && mirror.merge_base(seen.commit, after) != seen.commit;
    Object payload{{"ref", seen.name},
                   {"before", is_new ? std::string(after.size(), '0') : seen.commit},
                   {"after", after},
                   {"created", is_new},
                   {"deleted", false},
                   {"forced", is_forced},
                   {"commits", map_items(pushed, describe_commit)},
                   {"head_commit", describe_commit(head)},
                   {"pusher", Object{{"name", head.author_name}, {"email", head.author_email}}},
                   {"repository", describe_repository(repository, mirror.default_branch())}};
    // Git does not tell who has pushed. Dependabot makes and rewrites branches, and never adds to one as a merge does.
    if (seen.name.starts_with("refs/heads/") && (is_new || is_forced) && !pushed.empty() &&
        head.author_name == forge::dependabot)
        payload.set("sender", Object{{"login", forge::dependabot}});
    return payload;
}

std::string baseline_key(const std::string& repository, const std::string& event) {
    return key_in(repository, {"baseline", event});
}

store::Delivery add_found(RepositoryStore& repos, const std::string& repository, const std::string& event,
                          const Value& payload, SeenRef seen, const std::string& commit) {
    constexpr std::size_t most_polled = 10;
    seen.commit = commit;
    seen.polled.insert(seen.polled.begin(), commit);
    seen.polled.resize(std::min(seen.polled.size(), most_polled));
    store::Delivery delivery{
        .repository = repository, .source = "poll", .event = event, .received_at = repos.clock.now()};
    repos.registry.transaction([&] {
        repos.registry.add_delivery(delivery, {}, payload);
        repos.registry.put(key_in(repository, {seen.name}), seen);
    });
    return delivery;
}

/// On GitHub, a push of more refs of one sort than this starts nothing for them.
struct PushLimit {
    std::string_view prefix;
    std::string_view noun;
    std::size_t most;
};

/// Takes them out of `changed`, and only notes their commits. A webhook that names one of them still starts its runs.
void pass_over_bulk_push(RepositoryStore& repos, const std::string& repository, const PushLimit& limit,
                         StringMap& changed) {
    Strings names;
    for (const auto& [name, commit] : changed) {
        if (name.starts_with(limit.prefix)) names.push_back(name);
    }
    if (names.size() <= limit.most) return;
    store::Delivery delivery{.repository = repository,
                             .source = "poll",
                             .event = "push",
                             .subject = abbreviate(list_choices(names), 300),
                             .received_at = repos.clock.now(),
                             .is_pending = false,
                             .reason = fmt::format("{} {} came at once, and more than {} start nothing", names.size(),
                                                   limit.noun, limit.most)};
    store::Registry& registry = repos.registry;
    registry.transaction([&] {
        registry.add_delivery(delivery, {}, Object());
        for (const auto& name : names)
            registry.put(key_in(repository, {name}), SeenRef{name, changed.extract(name).mapped()});
    });
    log::warning("{}: {}: {}", repository, delivery.reason, delivery.subject);
}

/// `current` is from the names that start with `prefix` to their commits.
void compare(RepositoryStore& repos, const std::string& repository, std::string_view prefix, const StringMap& current,
             const std::string& event,
             const std::function<Value(const SeenRef& seen, const std::string& commit)>& describe) {
    store::Registry& registry = repos.registry;
    std::map<std::string, SeenRef> known;
    for (SeenRef& seen : registry.list<SeenRef>(key_in(repository, {std::string(prefix)})))
        known.emplace(std::string(seen.name), std::move(seen));
    if (const std::string baseline = baseline_key(repository, event); !registry.find<Checkpoint>(baseline)) {
        registry.transaction([&] {
            for (const auto& [name, commit] : current) registry.put(key_in(repository, {name}), SeenRef{name, commit});
            registry.put(baseline, Checkpoint{repos.clock.now()});
        });
        return;
    }
    for (auto& [name, seen] : known) {
        const bool is_missing = !current.contains(name);
        const bool was_missing = std::exchange(seen.was_missing, is_missing);
        // A listing passes over an open pull request when another closes between two of its pages.
        if (is_missing && (was_missing || prefix != pull_prefix)) {
            registry.remove<SeenRef>(key_in(repository, {name}));
        } else if (is_missing != was_missing) {
            registry.put(key_in(repository, {name}), seen);
        }
    }
    StringMap changed;
    for (const auto& [name, commit] : current) {
        if (known.try_emplace(name, SeenRef{name}).first->second.commit != commit) changed[name] = commit;
    }
    for (const PushLimit& limit : {PushLimit{"refs/tags/", "tags", 3}, PushLimit{"refs/heads/", "branches", 5000}})
        pass_over_bulk_push(repos, repository, limit, changed);
    for (const auto& [name, commit] : changed)
        add_found(repos, repository, event, describe(known.at(name), commit), known.at(name), commit);
}

/// Empty when there is none.
std::string commit_at(const git::Repository& mirror, const std::string& revision) {
    return mirror.read(revision, {}, 0).value_or(git::Repository::Contents()).commit.id;
}

std::optional<SeenRef> ref_told_by(const git::Repository& mirror, const std::string& event, const Value& payload) {
    if (event == "push" && !payload["deleted"].truthy()) {
        SeenRef told{payload["ref"].string(), payload["after"].string()};
        // An annotated tag has an id of its own.
        if (told.name.starts_with("refs/tags/")) told.commit = commit_at(mirror, told.commit);
        return told.commit.empty() ? std::nullopt : std::optional(told);
    }
    if (event != "pull_request" || !contains({"opened", "synchronize", "reopened"}, payload["action"].string()))
        return std::nullopt;
    return SeenRef{std::string(pull_prefix) + payload["number"].to_string(),
                   payload["pull_request"]["head"]["sha"].string()};
}

/// Whether its run would displace that of a newer commit.
bool is_overtaken(const git::Repository& mirror, const SeenRef& told, const SeenRef& seen) {
    if (seen.commit.empty() || seen.commit == told.commit) return false;
    const bool is_ancestor = mirror.merge_base(told.commit, seen.commit) == told.commit;
    if (told.name.starts_with(pull_prefix)) return is_ancestor && contains(seen.polled, seen.commit);
    const std::string now = commit_at(mirror, told.name);
    return now != told.commit && (is_ancestor || now == seen.commit);
}

}  // namespace

void poll_refs(RepositoryStore& repos, const Repository& repository, const git::Repository& mirror) {
    // As the registry would give them back, when a name is not UTF-8.
    const auto refs = json::read<StringMap>(json::write(mirror.refs()));
    compare(repos, repository.name, "refs/", refs, "push", [&](const SeenRef& seen, const std::string& commit) {
        return describe_push(repository, mirror, seen, commit);
    });
}

void poll_pull_requests(RepositoryStore& repos, const Repository& repository) {
    StringMap heads;
    std::map<std::string, Value> payloads;
    for (const Value& payload : repos.api_of(repository)->open_pull_requests()) {
        const std::string name = std::string(pull_prefix) + payload["number"].to_string();
        heads[name] = payload["pull_request"]["head"]["sha"].string();
        payloads[name] = payload;
    }
    compare(repos, repository.name, pull_prefix, heads, "pull_request",
            [&](const SeenRef& seen, const std::string& /*commit*/) {
                return with(payloads[seen.name], {{"action", seen.commit.empty() ? "opened" : "synchronize"}});
            });
}

Reconciliation reconcile(RepositoryStore& repos, const Repository& repository, const git::Repository& mirror,
                         const std::string& event, const Value& payload) {
    const auto told = ref_told_by(mirror, event, payload);
    if (!told) return {};
    store::Registry& registry = repos.registry;
    SeenRef seen = registry.find<SeenRef>(key_in(repository.name, {told->name})).value_or(SeenRef{told->name});
    const std::string before = told->name.starts_with("refs/heads/") ? payload["before"].string() : "";
    if (!before.empty() && before == seen.commit) return {told};
    if (std::erase(seen.polled, told->commit) > 0) return {seen, "polling has found this commit already"};
    if (repository.poll_interval() == Duration::zero() ||
        !registry.find<Checkpoint>(baseline_key(repository.name, event)))
        return {told};
    if (is_overtaken(mirror, *told, seen))
        return {seen, fmt::format("it is late, and {} has been dealt with already", seen.commit)};
    const bool has_gap = git::is_commit_id(before) && !commit_at(mirror, before).empty() &&
                         (seen.commit.empty() || mirror.merge_base(before, seen.commit) != before);
    if (!has_gap) return {told};
    return {told,
            {},
            add_found(repos, repository.name, event, describe_push(repository, mirror, seen, before), seen, before)};
}

}  // namespace ciorch::server
