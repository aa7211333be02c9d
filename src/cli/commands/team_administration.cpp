// GitHub Apps, the OpenID Connect issuer, people with their roles, the audit log, and notifications.

#include "ciorch/base/json_codec.hpp"
#include "ciorch/net/address.hpp"

#include "../history/api_client.hpp"
#include "admin_output.hpp"

namespace ciorch::cli {
namespace {

/// For a call for which the server asks another host.
constexpr Duration patient = std::chrono::minutes(10);

std::string target_in(std::string_view list, const AdminOptions& options) {
    return fmt::format("/{}/{}", list, net::percent_encode(options.name));
}

std::string role_target(const AdminOptions& options) {
    return target_in("roles", options) + "?repository=" + net::percent_encode(options.repository);
}

std::string place_of_role(const AdminOptions& options) {
    return options.repository.empty() ? "the whole server" : options.repository;
}

}  // namespace

int app_connect(const AdminOptions& options) {
    Json body = options.settings;
    body["owner"] = options.name;
    if (const std::string file = json::text(body, "ca_file"); options.server.url.empty() && os::exists(file))
        body["ca_file"] = os::canonical(file).native();
    return say(fmt::format("Open this link within an hour, in a browser in which you are an owner of {} on GitHub:\n{}",
                           options.name, json::text(ApiClient(options.server).call("POST", "/apps", body), "url")));
}

int app_list(const AdminOptions& options) {
    return print_list(
        options, ApiClient(options.server).get("/apps")["apps"], {"name", "owner", "repositories", "url", "problem"},
        [](Json& shown, const Json& app) { shown["repositories"] = json::member(app, "repositories").size(); });
}

int app_sync(const AdminOptions& options) {
    const Json app = ApiClient(options.server, patient).call("POST", target_in("apps", options) + "/sync");
    const auto names = json::decode<Strings>(json::member(app, "repositories"));
    const std::string problem =
        json::text(app, "problem").empty() ? "" : fmt::format(" But {}.", json::text(app, "problem"));
    return say(names.empty() ? fmt::format("The App has no repository. Choose some at {}{}",
                                           json::text(app, "install_url"), problem)
                             : fmt::format("The App has {}.{}", list_choices(names), problem));
}

int app_remove(const AdminOptions& options) {
    const Json removed = ApiClient(options.server, patient).call("DELETE", target_in("apps", options));
    return say(fmt::format("Removed the App {} and the repositories that it had added. Delete it on GitHub too: {}",
                           options.name, json::text(removed, "url")));
}

int oidc_rotate(const AdminOptions& options) {
    const Json key = ApiClient(options.server).call("POST", "/signing-keys", options.settings);
    return say(fmt::format("The key {} signs from now on. {}", json::text(key, "kid"),
                           options.settings.contains("revoke") ? "The earlier ones are no longer published."
                                                               : "The one before it stays published for a day."));
}

int people_list(const AdminOptions& options) {
    return print_list(options, ApiClient(options.server).get("/people")["people"],
                      {"name", "email", "signed_in_at", "groups"});
}

int people_remove(const AdminOptions& options) {
    ApiClient(options.server).call("DELETE", target_in("people", options));
    return say(fmt::format("Signed {} out everywhere. They can sign in again while they have a role.", options.name));
}

int role_grant(const AdminOptions& options) {
    ApiClient(options.server).call("PUT", role_target(options), {{"role", options.role}});
    return say(fmt::format("{} has the role {} for {}.", options.name, options.role, place_of_role(options)));
}

int role_list(const AdminOptions& options) {
    return print_list(options, ApiClient(options.server).get("/roles")["roles"], {"who", "role", "repository"},
                      [](Json& shown, const Json& grant) {
                          if (json::member(grant, "repository").is_null()) shown["repository"] = "(the whole server)";
                      });
}

int role_revoke(const AdminOptions& options) {
    ApiClient(options.server).call("DELETE", role_target(options));
    return say(fmt::format("Took away the role that {} was given for {}.", options.name, place_of_role(options)));
}

int audit(const AdminOptions& options) {
    const Json entries = ApiClient(options.server)
                             .get_pages(fmt::format("/audit?repository={}&", net::percent_encode(options.repository)),
                                        "entries", options.limit);
    return print_list(options, entries, {"time", "actor", "action", "repository", "details"});
}

int notification_set(const AdminOptions& options) {
    const Json body{{"repositories", json::encode(options.repositories)},
                    {"branches", json::encode(options.branches)},
                    {"events", json::encode(options.events)},
                    {"mail", json::encode(options.mail)},
                    {"webhook", options.value_file.empty() ? "" : std::string(trim(read_value(options.value_file)))}};
    ApiClient(options.server).call("PUT", target_in("notifications", options), body);
    return say(fmt::format("Set the notification {0}. Try it with 'ciorch notification test {0}'.", options.name));
}

int notification_list(const AdminOptions& options) {
    return print_list(options, ApiClient(options.server).get("/notifications")["notifications"],
                      {"name", "repositories", "branches", "events", "mail", "has_webhook", "problem"});
}

int notification_remove(const AdminOptions& options) {
    ApiClient(options.server).call("DELETE", target_in("notifications", options));
    return say(fmt::format("Removed the notification {}.", options.name));
}

int notification_test(const AdminOptions& options) {
    ApiClient(options.server, patient).call("POST", target_in("notifications", options) + "/test");
    return say(fmt::format("Sent a test message to all recipients of {}.", options.name));
}

}  // namespace ciorch::cli
