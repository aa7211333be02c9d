#include "administration.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/os/platform.hpp"

#include "../history/api_client.hpp"
#include "../settings/settings.hpp"
#include "../terminal/terminal.hpp"
#include "admin_output.hpp"

namespace ciorch::cli {
namespace {

Json settings_to_json(const AdminOptions& options) {
    Json json = options.settings;
    for (const char* name : {"url", "ca_file"}) {
        if (const std::string path = json::text(json, name); options.server.url.empty() && os::exists(path))
            json[name] = os::canonical(path).native();
    }
    for (const char* name : {"webhook_secret", "token", "ssh_key", "known_hosts"}) {
        if (const std::string file = json::text(json, name); !file.empty())
            json[name] = std::string(trim(read_value(file)));
    }
    return json;
}

std::string describe_webhook(const Json& repository) {
    if (!json::text(repository, "app").empty()) return "The GitHub App sends its events";
    if (json::member(repository, "has_webhook_secret") == true)
        return "Its webhook is " + json::text(repository, "webhook_url");
    return "It takes no webhooks until it has a secret for them";
}

int describe_repository(const AdminOptions& options, const char* verb, const Json& repository) {
    if (options.json) return say(std::string(trim(json_text(repository))));
    const Duration poll(static_cast<Duration::rep>(json::to_number(json::member(repository, "poll_seconds")) * 1000));
    return say(fmt::format("{} {}. {}, {}, and {}.", verb, json::text(repository, "name"), describe_webhook(repository),
                           poll > Duration::zero() ? "it is polled every " + format_duration(poll) : "it is not polled",
                           !json::text(repository, "app").empty() || (json::member(repository, "has_token") == true &&
                                                                      json::text(repository, "forge") != "git")
                               ? "it gets commit statuses"
                               : "it gets no commit statuses"));
}

bool is_for_owner(const AdminOptions& options) {
    return !options.repository.empty() && !options.repository.contains('/');
}

/// Where the secrets or variables of a repository or an owner are.
std::string values_target(const AdminOptions& options) {
    if (is_for_owner(options) && !options.environment.empty())
        throw Error("an environment belongs to a repository, so --environment needs OWNER/NAME");
    if (!is_for_owner(options) && !options.repositories.empty())
        throw Error("--repo is for a {} of an owner, so give OWNER in place of OWNER/NAME", options.sort);
    return fmt::format("{}/{}s",
                       is_for_owner(options) ? "/owners/" + net::percent_encode(options.repository)
                                             : repository_target(options.repository),
                       options.sort);
}

std::string value_target(const AdminOptions& options) {
    StringMap query;
    if (!options.environment.empty()) query["environment"] = options.environment;
    if (options.is_for_dependabot) query["dependabot"] = "true";
    return fmt::format("{}/{}?{}", values_target(options), net::percent_encode(options.name), net::encode_query(query));
}

std::string environment_target(const AdminOptions& options) {
    return repository_target(options.repository) + "/environments/" + net::percent_encode(options.name);
}

int act_on_agents(const AdminOptions& options, const char* action, const char* verb) {
    const Json done =
        ApiClient(options.server).call("POST", fmt::format("/agents/{}/{}", net::percent_encode(options.name), action));
    const auto name_of_agent = [](const Json& agent) { return json::text(agent, "name"); };
    return say(fmt::format("{} {}.", verb, join(map_items(json::member(done, "agents"), name_of_agent), ", ")));
}

}  // namespace

int repo_add(const AdminOptions& options) {
    Json json = settings_to_json(options);
    json["name"] = options.repository;
    return describe_repository(options, "Added", ApiClient(options.server).call("POST", "/repos", json));
}

int repo_set(const AdminOptions& options) {
    return describe_repository(
        options, "Changed",
        ApiClient(options.server).call("PATCH", repository_target(options.repository), settings_to_json(options)));
}

int repo_list(const AdminOptions& options) {
    return print_list(options, ApiClient(options.server).get("/repos")["repositories"],
                      {"name", "forge", "url", "fetched_at", "problem"}, [](Json& shown, const Json& item) {
                          shown["problem"] = json::member(
                              item, json::member(item, "fetch_problem").is_null() ? "status_problem" : "fetch_problem");
                      });
}

int repo_remove(const AdminOptions& options) {
    // The server lets a fetch end first.
    ApiClient(options.server, std::chrono::minutes(10)).call("DELETE", repository_target(options.repository));
    return say(fmt::format("Removed {}, with its secrets. Its runs stay in the history.", options.repository));
}

int repo_deliveries(const AdminOptions& options) {
    const Json deliveries =
        ApiClient(options.server)
            .get_pages(repository_target(options.repository) + "/deliveries?", "deliveries", options.limit);
    if (options.json) return print_list(options, deliveries, {});
    for (const Json& each : deliveries) {
        const std::string reason = json::text(each, "reason");
        print(printable(fmt::format(
                  "{}  {}  {} by {}{}{}{}", json::text(each, "id"), json::text(each, "received_at"),
                  json::text(each, "event"), json::text(each, "source"),
                  json::member(each, "subject").is_null() ? "" : " (" + json::text(each, "subject") + ")",
                  json::text(each, "status") == "pending" ? ", pending" : "", reason.empty() ? "" : ": " + reason)) +
              "\n");
        std::vector<TableRow> rows;
        for (const Json& outcome : json::member(each, "workflows"))
            rows.push_back({{json::text(outcome, "path"),
                             json::member(outcome, "run").is_null() ? "no run" : "run " + json::text(outcome, "run"),
                             abbreviate(json::text(outcome, "reason"), 200)}});
        print(format_table(rows, "  "));
    }
    return exit_code::success;
}

int value_set(const AdminOptions& options) {
    const std::string target = value_target(options);
    const bool reads_input = !options.value && options.value_file.empty();
    if (reads_input && os::terminal_size(os::standard_input)) print_error("Type the value, then Ctrl-D:\n");
    const std::string value =
        options.value ? *options.value : read_value(reads_input ? "/dev/stdin" : options.value_file);
    Json body{{"value", value}};
    for (const std::string& name : options.repositories)
        body["repositories"].push_back(name.contains('/') ? name : options.repository + "/" + name);
    const Json stored = ApiClient(options.server).call("PUT", target, body);
    std::string place = options.environment.empty() ? "" : " in the environment " + options.environment;
    if (const auto chosen = json::decode<Strings>(json::member(stored, "repositories")); is_for_owner(options))
        place = chosen.empty() ? " in all repositories of " + options.repository : " in " + join(chosen, ", ");
    return say(fmt::format("Set the {} {}{}{}.", options.sort, json::text(stored, "name"), place,
                           options.is_for_dependabot ? " for Dependabot" : ""));
}

int value_list(const AdminOptions& options) {
    const Strings members{"name", is_for_owner(options) ? "repositories" : "environment", "updated_at",
                          options.sort == "variable" ? "value" : "dependabot"};
    return print_list(options, ApiClient(options.server).get(values_target(options))[options.sort + "s"], members);
}

int value_remove(const AdminOptions& options) {
    ApiClient(options.server).call("DELETE", value_target(options));
    return say(fmt::format("Removed the {} {}.", options.sort, options.name));
}

int environment_set(const AdminOptions& options) {
    const auto wait = options.wait.empty() ? Duration() : parse_duration(options.wait);
    if (!wait) throw Error("--wait: {}", wait.error());
    const Json stored = ApiClient(options.server)
                            .call("PUT", environment_target(options),
                                  Json{{"branches", json::encode(options.branches)},
                                       {"needs_approval", options.needs_approval},
                                       {"reviewers", json::encode(options.reviewers)},
                                       {"prevents_self_review", options.prevents_self_review},
                                       {"wait_seconds", std::chrono::ceil<std::chrono::seconds>(*wait).count()}});
    return say(fmt::format("The environment {} is for {}, {} approval{}{}{}.", options.name,
                           options.branches.empty() ? "any branch" : join(options.branches, ", "),
                           json::member(stored, "needs_approval") == true ? "after" : "without",
                           options.reviewers.empty() ? "" : " by " + join(options.reviewers, " or "),
                           options.prevents_self_review ? ", never by whoever has started the run" : "",
                           *wait > Duration::zero() ? ", and its jobs wait " + format_duration(*wait) : ""));
}

int environment_list(const AdminOptions& options) {
    return print_list(
        options, ApiClient(options.server).get(repository_target(options.repository) + "/environments")["environments"],
        {"name", "branches", "needs_approval", "reviewers", "prevents_self_review", "wait_seconds"});
}

int environment_remove(const AdminOptions& options) {
    ApiClient(options.server).call("DELETE", environment_target(options));
    return say(fmt::format("Removed the environment {}, with its secrets and variables.", options.name));
}

int token_create(const AdminOptions& options) {
    return say(json::text(
        ApiClient(options.server)
            .call(
                "POST", "/tokens",
                {{"role", options.role}, {"name", options.name}, {"repositories", json::encode(options.repositories)}}),
        "token"));
}

int token_list(const AdminOptions& options) {
    return print_list(options, ApiClient(options.server).get("/tokens")["tokens"],
                      {"name", "role", "created_at", "repositories"});
}

int token_revoke(const AdminOptions& options) {
    ApiClient(options.server).call("DELETE", "/tokens/" + net::percent_encode(options.name));
    return say(fmt::format("Revoked the token {}.", options.name));
}

int agents_list(const AdminOptions& options) {
    return print_list(options, ApiClient(options.server).get("/agents")["agents"],
                      {"name", "state", "version", "jobs", "gpus", "isolation", "labels", "problem"},
                      [](Json& shown, const Json& item) {
                          shown["jobs"] =
                              fmt::format("{} of {}", json::member(item, "jobs").size(), json::text(item, "slots"));
                          shown["gpus"] = json::member(item, "gpus").size();
                      });
}

int agents_drain(const AdminOptions& options) {
    return act_on_agents(options, "drain", "Draining");
}

int agents_revoke(const AdminOptions& options) {
    return act_on_agents(options, "revoke", "Revoked the token of");
}

}  // namespace ciorch::cli
