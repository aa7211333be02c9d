#include "administration.hpp"

#include <unistd.h>

#include "ciorch/expr/codec.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/os/system.hpp"

#include "../history/server_link.hpp"
#include "../settings/settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

using expr::Object;
using expr::Value;

Value call_api(const AdminOptions& options, const std::string& method, const std::string& target,
               const Value& body = {}) {
    return ServerLink(options.server).call(method, target, body);
}

int say(const std::string& text) {
    print(text + "\n");
    return exit_code::success;
}

std::string column_text(const Value& value) {
    if (!value.is_array()) return value.to_string();
    Strings parts;
    for (const Value& item : value.items()) parts.push_back(item.to_string());
    return join(parts, ",");
}

/// As JSON, or as a table of those members. `amend` may add members for the table.
int print_list(const AdminOptions& options, const Value& list, const Strings& members,
               const std::function<void(Object&, const Value&)>& amend = {}) {
    if (options.json) return say(std::string(trim(json_text(list))));
    std::vector<TableRow> rows(1);
    for (const auto& member : members) rows[0].columns.push_back(fold_case(replace_all(member, "_", " ")));
    for (const Value& item : list.items()) {
        Object shown = item.members();
        if (amend) amend(shown, item);
        rows.emplace_back();
        for (const auto& member : members) rows.back().columns.push_back(column_text(*shown.find(member)));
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

Object settings_to_json(const AdminOptions& options) {
    const RepositorySettings& given = options.settings;
    Object json;
    for (const auto& [name, text] : {std::pair{"url", &given.url},
                                     {"forge", &given.forge},
                                     {"server_url", &given.server_url},
                                     {"api_url", &given.api_url},
                                     {"poll", &given.poll},
                                     {"ca_file", &given.ca_file}}) {
        if (!*text) continue;
        const bool is_local_path =
            options.server.url.empty() && (text == &given.url || text == &given.ca_file) && os::exists(**text);
        json.set(name, is_local_path ? std::filesystem::canonical(**text).native() : **text);
    }
    for (const auto& [name, file] : {std::pair{"webhook_secret", &given.webhook_secret_file},
                                     {"token", &given.token_file},
                                     {"ssh_key", &given.ssh_key_file},
                                     {"known_hosts", &given.known_hosts_file}}) {
        if (*file) json.set(name, (*file)->empty() ? "" : std::string(trim(read_value(**file))));
    }
    if (given.is_public) json.set("public", *given.is_public);
    if (given.pull_request_target) json.set("pull_request_target", *given.pull_request_target);
    if (given.tree_secrets) json.set("tree_secrets", *given.tree_secrets);
    return json;
}

int describe_repository(const AdminOptions& options, const char* verb, const Value& repository) {
    if (options.json) return say(std::string(trim(json_text(repository))));
    const Duration poll(static_cast<Duration::rep>(repository["poll_seconds"].to_number() * 1000));
    return say(fmt::format(
        "{} {}. {}, {}, and {}.", verb, repository["name"].string(),
        repository["has_webhook_secret"].truthy() ? "Its webhook is " + repository["webhook_url"].string()
                                                  : "It takes no webhooks until it has a secret for them",
        poll > Duration::zero() ? "it is polled every " + format_duration(poll) : "it is not polled",
        repository["has_token"].truthy() && repository["forge"].string() != "git" ? "it gets commit statuses"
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
    const Value done =
        call_api(options, "POST", fmt::format("/agents/{}/{}", net::percent_encode(options.name), action));
    Strings names;
    for (const Value& agent : done["agents"].items()) names.push_back(agent["name"].string());
    return say(fmt::format("{} {}.", verb, join(names, ", ")));
}

}  // namespace

int repo_add(const AdminOptions& options) {
    Object json = settings_to_json(options);
    json.set("name", options.repository);
    return describe_repository(options, "Added", call_api(options, "POST", "/repos", json));
}

int repo_set(const AdminOptions& options) {
    return describe_repository(
        options, "Changed",
        call_api(options, "PATCH", repository_target(options.repository), settings_to_json(options)));
}

int repo_list(const AdminOptions& options) {
    return print_list(options, call_api(options, "GET", "/repos")["repositories"],
                      {"name", "forge", "url", "fetched_at", "problem"}, [](Object& shown, const Value& item) {
                          shown.set("problem",
                                    item["fetch_problem"].is_null() ? item["status_problem"] : item["fetch_problem"]);
                      });
}

int repo_remove(const AdminOptions& options) {
    ServerOptions patient = options.server;
    patient.patience = std::chrono::minutes(10);  // it lets a fetch end first
    ServerLink(patient).call("DELETE", repository_target(options.repository));
    return say(fmt::format("Removed {}, with its secrets. Its runs stay in the history.", options.repository));
}

int repo_deliveries(const AdminOptions& options) {
    const expr::Array deliveries =
        ServerLink(options.server)
            .get_pages(repository_target(options.repository) + "/deliveries?", "deliveries", options.limit);
    if (options.json) return print_list(options, deliveries, {});
    for (const Value& each : deliveries) {
        const std::string reason = each["reason"].string();
        print(printable(fmt::format("{}  {}  {} by {}{}{}{}", each["id"].to_string(), each["received_at"].string(),
                                    each["event"].string(), each["source"].string(),
                                    each["subject"].is_null() ? "" : " (" + each["subject"].string() + ")",
                                    each["status"].string() == "pending" ? ", pending" : "",
                                    reason.empty() ? "" : ": " + reason)) +
              "\n");
        std::vector<TableRow> rows;
        for (const Value& outcome : each["workflows"].items())
            rows.push_back(
                {{outcome["path"].string(), outcome["run"].is_null() ? "no run" : "run " + outcome["run"].to_string(),
                  abbreviate(outcome["reason"].string(), 200)}});
        print(format_table(rows, "  "));
    }
    return exit_code::success;
}

int value_set(const AdminOptions& options) {
    const std::string target = value_target(options);
    const bool reads_input = !options.value && options.value_file.empty();
    if (reads_input && os::terminal_size(STDIN_FILENO)) print_error("Type the value, then Ctrl-D:\n");
    const std::string value =
        options.value ? *options.value : read_value(reads_input ? "/dev/stdin" : options.value_file);
    return say(fmt::format("Set the {} {}{}{}.", options.sort,
                           call_api(options, "PUT", target, Object{{"value", value}})["name"].string(),
                           options.environment.empty() ? "" : " in the environment " + options.environment,
                           options.is_for_dependabot ? " for Dependabot" : ""));
}

int value_list(const AdminOptions& options) {
    Strings members{"name", "environment", "updated_at"};
    members.emplace_back(options.sort == "variable" ? "value" : "dependabot");
    return print_list(
        options,
        call_api(options, "GET",
                 fmt::format("{}/{}s", repository_target(options.repository), options.sort))[options.sort + "s"],
        members);
}

int value_remove(const AdminOptions& options) {
    call_api(options, "DELETE", value_target(options));
    return say(fmt::format("Removed the {} {}.", options.sort, options.name));
}

int environment_set(const AdminOptions& options) {
    call_api(options, "PUT", environment_target(options),
             Object{{"branches", expr::encode(options.branches)}, {"needs_approval", options.needs_approval}});
    return say(fmt::format("The environment {} is for {}, {} approval.", options.name,
                           options.branches.empty() ? "any branch" : join(options.branches, ", "),
                           options.needs_approval ? "after" : "without"));
}

int environment_list(const AdminOptions& options) {
    return print_list(options,
                      call_api(options, "GET", repository_target(options.repository) + "/environments")["environments"],
                      {"name", "branches", "needs_approval"});
}

int environment_remove(const AdminOptions& options) {
    call_api(options, "DELETE", environment_target(options));
    return say(fmt::format("Removed the environment {}, with its secrets and variables.", options.name));
}

int token_create(const AdminOptions& options) {
    return say(
        call_api(options, "POST", "/tokens", Object{{"role", options.role}, {"name", options.name}})["token"].string());
}

int token_list(const AdminOptions& options) {
    return print_list(options, call_api(options, "GET", "/tokens")["tokens"], {"name", "role", "created_at"});
}

int token_revoke(const AdminOptions& options) {
    call_api(options, "DELETE", "/tokens/" + net::percent_encode(options.name));
    return say(fmt::format("Revoked the token {}.", options.name));
}

int agents_list(const AdminOptions& options) {
    return print_list(options, call_api(options, "GET", "/agents")["agents"],
                      {"name", "state", "version", "jobs", "gpus", "isolation", "labels", "problem"},
                      [](Object& shown, const Value& item) {
                          shown.set("jobs",
                                    fmt::format("{} of {}", item["jobs"].items().size(), item["slots"].to_string()));
                          shown.set("gpus", item["gpus"].items().size());
                      });
}

int agents_drain(const AdminOptions& options) {
    return act_on_agents(options, "drain", "Draining");
}

int agents_revoke(const AdminOptions& options) {
    return act_on_agents(options, "revoke", "Revoked the token of");
}

}  // namespace ciorch::cli
