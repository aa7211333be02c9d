#include "administration.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/os/platform.hpp"

#include "../history/api_client.hpp"
#include "../settings/settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

int say(const std::string& text) {
    print(text + "\n");
    return exit_code::success;
}

std::string column_text(const Json& value) {
    if (!value.is_array()) return json::text(value);
    return join(map_items(value, [](const Json& item) { return json::text(item); }), ",");
}

/// As JSON, or as a table of those members. `amend` may add members for the table.
int print_list(const AdminOptions& options, const Json& list, const Strings& members,
               const std::function<void(Json&, const Json&)>& amend = {}) {
    if (options.json) return say(std::string(trim(json_text(list))));
    std::vector<TableRow> rows(1);
    for (const auto& member : members) rows[0].columns.push_back(fold_case(replace_all(member, "_", " ")));
    for (const Json& item : list) {
        Json shown = item;
        if (amend) amend(shown, item);
        rows.emplace_back();
        for (const auto& member : members) rows.back().columns.push_back(column_text(json::member(shown, member)));
    }
    print(format_table(rows));
    return exit_code::success;
}

/// Without the line end that an editor or `echo` adds.
std::string read_value(const std::string& file) {
    std::string text = read_text(file);
    if (text.ends_with('\n')) text.pop_back();
    if (trim(text).empty()) throw Error("{} is empty", file == "/dev/stdin" ? "the standard input" : file);
    return text;
}

Json settings_to_json(const AdminOptions& options) {
    Json json = options.settings;
    for (const char* name : {"url", "ca_file"}) {
        if (const std::string path = json::text(json, name); options.server.url.empty() && os::exists(path))
            json[name] = std::filesystem::canonical(path).native();
    }
    for (const char* name : {"webhook_secret", "token", "ssh_key", "known_hosts"}) {
        if (const std::string file = json::text(json, name); !file.empty())
            json[name] = std::string(trim(read_value(file)));
    }
    return json;
}

int describe_repository(const AdminOptions& options, const char* verb, const Json& repository) {
    if (options.json) return say(std::string(trim(json_text(repository))));
    const Duration poll(static_cast<Duration::rep>(json::to_number(json::member(repository, "poll_seconds")) * 1000));
    return say(fmt::format("{} {}. {}, {}, and {}.", verb, json::text(repository, "name"),
                           json::member(repository, "has_webhook_secret") == true
                               ? "Its webhook is " + json::text(repository, "webhook_url")
                               : "It takes no webhooks until it has a secret for them",
                           poll > Duration::zero() ? "it is polled every " + format_duration(poll) : "it is not polled",
                           json::member(repository, "has_token") == true && json::text(repository, "forge") != "git"
                               ? "it gets commit statuses"
                               : "it gets no commit statuses"));
}

std::string value_target(const AdminOptions& options) {
    return fmt::format("{}/{}s/{}?environment={}{}", repository_target(options.repository), options.sort,
                       net::percent_encode(options.name), net::percent_encode(options.environment),
                       options.is_for_dependabot ? "&dependabot=true" : "");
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
    return say(fmt::format("Set the {} {}{}{}.", options.sort,
                           json::text(ApiClient(options.server).call("PUT", target, {{"value", value}}), "name"),
                           options.environment.empty() ? "" : " in the environment " + options.environment,
                           options.is_for_dependabot ? " for Dependabot" : ""));
}

int value_list(const AdminOptions& options) {
    const Strings members{"name", "environment", "updated_at", options.sort == "variable" ? "value" : "dependabot"};
    const std::string plural = options.sort + "s";
    return print_list(
        options, ApiClient(options.server).get(repository_target(options.repository) + "/" + plural)[plural], members);
}

int value_remove(const AdminOptions& options) {
    ApiClient(options.server).call("DELETE", value_target(options));
    return say(fmt::format("Removed the {} {}.", options.sort, options.name));
}

int environment_set(const AdminOptions& options) {
    ApiClient(options.server)
        .call("PUT", environment_target(options),
              Json{{"branches", json::encode(options.branches)}, {"needs_approval", options.needs_approval}});
    return say(fmt::format("The environment {} is for {}, {} approval.", options.name,
                           options.branches.empty() ? "any branch" : join(options.branches, ", "),
                           options.needs_approval ? "after" : "without"));
}

int environment_list(const AdminOptions& options) {
    return print_list(
        options, ApiClient(options.server).get(repository_target(options.repository) + "/environments")["environments"],
        {"name", "branches", "needs_approval"});
}

int environment_remove(const AdminOptions& options) {
    ApiClient(options.server).call("DELETE", environment_target(options));
    return say(fmt::format("Removed the environment {}, with its secrets and variables.", options.name));
}

int token_create(const AdminOptions& options) {
    return say(json::text(
        ApiClient(options.server).call("POST", "/tokens", {{"role", options.role}, {"name", options.name}}), "token"));
}

int token_list(const AdminOptions& options) {
    return print_list(options, ApiClient(options.server).get("/tokens")["tokens"], {"name", "role", "created_at"});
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
