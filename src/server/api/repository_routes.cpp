#include <algorithm>

#include "ciorch/store/run_json.hpp"

#include "../repository_names.hpp"
#include "routes.hpp"

namespace ciorch::server {
namespace {

const Strings settable{
    "url",           "forge",   "server_url", "api_url", "webhook_secret",      "token",        "ssh_key",
    "known_hosts",   "ca_file", "poll",       "public",  "pull_request_target", "tree_secrets", "default_permissions",
    "unscoped_token"};

void check_repository_name(const std::string& name) {
    const auto is_word = [](const std::string& word) {
        return !word.empty() && word.size() <= 100 && word != "." && word != ".." && is_alphanumeric(word, "-_.");
    };
    const Strings words = split(name, '/');
    if (words.size() != 2 || !std::ranges::all_of(words, is_word))
        throw net::Refusal(400, "'{}' is not of the form OWNER/NAME, with letters, digits, '-', '_' and '.'",
                           printable(name));
}

void check_clone_url(const std::string& url) {
    if (url.empty() || url.starts_with('-') || url != printable(url) || (!url.starts_with('/') && !url.contains(':')))
        throw net::Refusal(400, "'{}' is neither a git URL nor an absolute path", printable(url));
    const auto host = url.find("://") + 3;
    if (url.starts_with("http") && url.substr(host, url.find('/', host) - host).contains('@'))
        throw net::Refusal(400,
                           "jobs see the URL, so it must hold no credentials; give the token as a separate option");
}

std::string web_url(const Fields& fields, std::string_view name) {
    std::string url(without_trailing_slashes(fields.text(name)));
    if (!url.empty() && !url.starts_with("http://") && !url.starts_with("https://"))
        throw net::Refusal(400, "'{}' must start with http:// or https://", name);
    return url;
}

void apply_access_fields(const Fields& fields, Repository& repository) {
    if (fields.has("public")) repository.is_public = fields.flag("public");
    if (fields.has("pull_request_target")) repository.allows_pull_request_target = fields.flag("pull_request_target");
    if (fields.has("tree_secrets")) repository.gives_trees_secrets = fields.flag("tree_secrets");
    if (fields.has("unscoped_token")) repository.shares_unscoped_token = fields.flag("unscoped_token");
    if (const std::string level = fields.text("default_permissions"); fields.has("default_permissions")) {
        if (level != "read" && level != "write")
            throw net::Refusal(400, "the default permissions are read or write, not '{}'", printable(level));
        repository.defaults_to_write = level == "write";
    }
}

void apply_fields(const RepositoryStore& repos, const Fields& fields, Repository& repository) {
    if (fields.has("url")) repository.url = fields.text("url");
    if (fields.has("forge") && !boost::describe::enum_from_string(fields.text("forge").c_str(), repository.forge))
        throw net::Refusal(400, "unknown forge '{}'{}", printable(fields.text("forge")),
                           suggest(fields.text("forge"), {"github", "gitea", "gitlab", "git"}));
    if (fields.has("server_url")) repository.server_url = web_url(fields, "server_url");
    if (fields.has("api_url")) repository.api_url = web_url(fields, "api_url");
    for (const auto& [name, member] : {std::pair{"webhook_secret", &repository.webhook_secret},
                                       {"token", &repository.token},
                                       {"ssh_key", &repository.ssh_key}}) {
        if (fields.has(name)) *member = repos.seal(fields.text(name), repository.name, name);
    }
    if (const std::string key = fields.text("ssh_key"); !key.empty()) {
        if (const auto checked = git::check_ssh_key(key); !checked) throw net::Refusal(400, "{}", checked.error());
    }
    if (fields.has("known_hosts")) repository.known_hosts = fields.text("known_hosts");
    if (fields.has("ca_file")) repository.ca_file = fields.text("ca_file");
    apply_access_fields(fields, repository);
    if (const std::string poll = fields.text("poll"); !poll.empty()) {
        const auto interval = poll == "off" ? Duration() : parse_duration(poll);
        if (!interval) throw net::Refusal(400, "poll: {}, or off", interval.error());
        repository.poll = interval->count();
    }
}

void check_repository(const RepositoryStore& repos, const Repository& repository) {
    check_clone_url(repository.url);
    if (!repository.app.empty() && (repository.forge != forge::Kind::github ||
                                    repository.address().api_url != repos.apps.app(repository.app).api_url))
        throw net::Refusal(409, "{} has a GitHub App, so it must stay on that App's forge", repository.name);
    if (!repository.ca_file.empty() && !os::exists(repository.ca_file))
        throw net::Refusal(400, "the server has no file {}", repository.ca_file);
    if (!repository.has_api()) return;
    if (repository.address().api_url.empty())
        throw net::Refusal(400, "the forge's API cannot be derived from the URL; give it with --api-url");
    refuse_on_error(400, [&] { repos.api_of(repository); });
}

Json repository_to_json(const Api& api, const Repository& repository) {
    const auto worker = api.running == nullptr ? nullptr : api.running->workers.find(repository.name);
    const Duration poll = repository.poll_interval();
    return {{"name", repository.name},
            {"url", repository.url},
            {"forge", name_of(repository.forge)},
            {"server_url", store::text_or_null(repository.address().server_url)},
            {"api_url", store::text_or_null(repository.address().api_url)},
            {"webhook_url", fmt::format("{}/hooks/{}", api.running == nullptr ? "" : api.daemon().settings.public_url,
                                        repository.name)},
            {"has_webhook_secret", !repository.webhook_secret.empty()},
            {"has_token", !repository.token.empty()},
            {"has_ssh_key", !repository.ssh_key.empty()},
            {"poll_seconds", json::from_number(static_cast<double>(poll.count()) / 1000)},
            {"public", repository.is_public},
            {"pull_request_target", repository.allows_pull_request_target},
            {"tree_secrets", repository.gives_trees_secrets},
            {"app", store::text_or_null(repository.app)},
            {"default_permissions", repository.defaults_to_write ? "write" : "read"},
            {"unscoped_token", repository.shares_unscoped_token},
            {"fetched_at", store::time_to_json(worker ? worker->deliveries.fetched_at() : 0)},
            {"fetch_problem", store::text_or_null(worker ? worker->deliveries.problem() : "")},
            {"status_problem", store::text_or_null(worker ? worker->status_problem() : "")}};
}

}  // namespace

void note_changed_repository(const Api& api, const std::string& name) {
    api.repos.note_changed_values(name);
    if (api.running == nullptr) return;
    if (const auto worker = api.running->workers.find(name)) worker->retry();
    api.running->workers.refresh(name);
    api.running->feed.wake_all();
}

void end_work_of_repository(const Api& api, const std::string& name) {
    note_changed_repository(api, name);
    if (api.running != nullptr) {
        api.running->starter.await_starts();
        for (const store::RunRecord& run : api.store().unfinished_runs()) {
            if (run.provenance.repository == name)
                api.in_loop([&](auto& inside) { inside.runs().cancel(run.id, false, "its repository was removed"); });
        }
    }
    while (auto delivery = api.registry.next_pending(name)) {
        delivery->is_pending = false;
        delivery->reason = "the repository was removed";
        api.registry.update_delivery(*delivery);
    }
}

net::Response list_repositories(const Api& api, const Call& call) {
    const auto own = filter_items(api.registry.list<Repository>(),
                                  [&](const Repository& each) { return call.caller->role_in(each.name).has_value(); });
    return json_response(
        Json{{"repositories", map_items(own, [&](const Repository& each) { return repository_to_json(api, each); })}});
}

net::Response show_repository(const Api& api, const Call& call) {
    return json_response(repository_to_json(api, named_repository(api, call)));
}

net::Response add_repository(const Api& api, const Call& call) {
    Strings known = settable;
    known.emplace_back("name");
    const Fields fields(call, known);
    Repository repository{fields.required_text("name"), fields.required_text("url")};
    fields.required_text("forge");
    check_repository_name(repository.name);
    apply_fields(api.repos, fields, repository);
    check_repository(api.repos, repository);
    api.registry.transaction([&] {
        if (api.repos.find_repository(repository.name))
            throw net::Refusal(409, "{} has been added already; 'ciorch repo set' changes it", repository.name);
        claim_name(api.registry, api.running != nullptr ? api.store() : *store::open_run_store(api.repos.storage()),
                   repository);
        api.registry.remove_all(key_in(repository.name));  // of one that has left a GitHub App
        api.registry.put(key_in(repository.name), repository);
    });
    call.audit.repository = repository.name;
    note_changed_repository(api, repository.name);
    return json_response(repository_to_json(api, repository), 201);
}

net::Response change_repository(const Api& api, const Call& call) {
    const Fields fields(call, settable);
    Repository repository;
    api.registry.transaction([&] {
        repository = named_repository(api, call);
        const bool has_polled = repository.poll_interval() > Duration::zero();
        apply_fields(api.repos, fields, repository);
        check_repository(api.repos, repository);
        api.registry.put(key_in(repository.name), repository);
        if (!has_polled) api.registry.remove_all(key_in(repository.name, {"baseline", ""}));
    });
    call.audit.details = join(filter_items(settable, [&](const std::string& name) { return fields.has(name); }), " ");
    note_changed_repository(api, repository.name);
    return json_response(repository_to_json(api, repository));
}

net::Response remove_repository(const Api& api, const Call& call) {
    const Repository repository = named_repository(api, call);
    if (!repository.app.empty())
        throw net::Refusal(
            409, "{} would come back with the GitHub App '{}'; take it out of that App's installation on GitHub",
            repository.name, repository.app);
    release_name(api.registry, repository);
    api.registry.remove_all(key_in(repository.name));
    end_work_of_repository(api, repository.name);
    api.registry.remove_all(key_in(repository.name));  // what its worker has written meanwhile
    return json_response(Json::object());
}

}  // namespace ciorch::server
