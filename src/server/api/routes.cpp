#include "routes.hpp"

#include <array>

#include "ciorch/base/log.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/server/daemon.hpp"

#include "idempotency.hpp"

namespace ciorch::server {
namespace {

/// Which of the Executors runs a handler, and how it gets the body.
enum class Work : std::uint8_t {
    /// `reads` for a GET, and else `writes`.
    quick,
    report,
    blobs,
    archive,
    git,
    sign_in,
    /// `blobs` puts the body into Call::file, and `git` runs the handler.
    upload,
    /// The handler reads the body and chooses.
    own,
};

struct Route {
    std::string_view method;
    std::string_view path;
    Access access;
    Handler* handler;
    /// The names that its query may have.
    std::string_view query;
    Work work = Work::quick;
    /// What the audit log calls it; empty when it does not go there, or the handler puts it there itself.
    std::string_view action;
};

const auto routes = std::to_array<Route>({
    {"GET", "/healthz", Access::own, show_health},
    {"GET", "/readyz", Access::own, show_readiness},
    {"POST", "/hooks/{owner}/{name}", Access::own, take_webhook, "", Work::own},
    {"GET", "/metrics", Access::viewer, show_metrics},
    {"GET", "/api/v1/session", Access::own, show_session},
    {"POST", "/api/v1/session", Access::own, sign_in},
    {"DELETE", "/api/v1/session", Access::own, sign_out},
    {"GET", "/api/v1/events", Access::reader, stream_runs, "repository"},
    {"GET", "/api/v1/runs", Access::reader, list_runs, "repository workflow branch event result limit before"},
    {"GET", "/api/v1/run-choices", Access::reader, list_run_choices, "repository", Work::report},
    {"GET", "/api/v1/runs/{run}", Access::reader, show_run, "repository since"},
    {"GET", "/api/v1/runs/{run}/events", Access::reader, stream_run, "since"},
    {"GET", "/api/v1/runs/{run}/overview", Access::reader, show_overview, "since"},
    {"GET", "/api/v1/runs/{run}/history", Access::reader, show_history, "table", Work::report},
    {"GET", "/api/v1/runs/{run}/jobs", Access::reader, list_jobs, "serials with offset limit"},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}", Access::reader, show_job},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/circumstances", Access::reader, show_command_and_last_pass, "",
     Work::report},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/tests", Access::reader, show_test_history, "test", Work::report},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/bisection", Access::viewer, show_bisection},
    {"POST", "/api/v1/runs/{run}/jobs/{serial}/bisection", Access::developer, start_bisection, "", Work::git,
     "bisection.start"},
    {"DELETE", "/api/v1/runs/{run}/jobs/{serial}/bisection", Access::developer, cancel_bisection, "", Work::git,
     "bisection.cancel"},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/log", Access::reader, show_log, "offset limit"},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/log/outline", Access::reader, show_log_outline, "from_byte to_byte",
     Work::blobs},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/log/lines", Access::reader, list_log_lines, "first limit", Work::blobs},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/log/search", Access::reader, search_log, "text first end from",
     Work::blobs},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/page", Access::reader, show_kept_page, "", Work::blobs},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/site", Access::reader, locate_site, "root", Work::archive},
    {"GET", "/api/v1/runs/{run}/results", Access::reader, show_results, "tests against", Work::report},
    {"POST", "/api/v1/runs/{run}/accept", Access::developer, accept_run, "", Work::quick, "run.accept"},
    {"GET", "/api/v1/runs/{run}/artifacts", Access::reader, list_artifacts},
    {"GET", "/api/v1/runs/{run}/artifacts/{artifact}", Access::reader, download_artifact, "format file", Work::blobs},
    {"GET", "/api/v1/runs/{run}/artifacts/{artifact}/files", Access::reader, list_artifact_files, "", Work::archive},
    {"GET", "/api/v1/runs/{run}/artifacts/{artifact}/site", Access::reader, locate_site, "root", Work::archive},
    {"GET", "/api/v1/sites/{key}/{path}", Access::own, show_site_file, "", Work::archive},
    {"POST", "/api/v1/runs/{run}/cancel", Access::developer, cancel_run, "", Work::quick, "run.cancel"},
    {"POST", "/api/v1/runs/{run}/rerun", Access::developer, rerun_run, "", Work::git, "run.rerun"},
    {"POST", "/api/v1/runs/{run}/approve", Access::viewer, approve_run, "", Work::quick, "run.approve"},
    {"GET", "/api/v1/approvals", Access::viewer, list_approvals},
    {"GET", "/api/v1/repos", Access::viewer, list_repositories},
    {"POST", "/api/v1/repos", Access::server_admin, add_repository, "", Work::quick, "repository.add"},
    {"GET", "/api/v1/repos/{owner}/{name}", Access::viewer, show_repository},
    {"PATCH", "/api/v1/repos/{owner}/{name}", Access::server_admin, change_repository, "", Work::quick,
     "repository.change"},
    {"DELETE", "/api/v1/repos/{owner}/{name}", Access::server_admin, remove_repository, "", Work::git,
     "repository.remove"},
    {"GET", "/api/v1/repos/{owner}/{name}/deliveries", Access::viewer, list_deliveries, "limit before"},
    {"GET", "/api/v1/repos/{owner}/{name}/workflows", Access::viewer, list_workflows, "ref"},
    {"GET", "/api/v1/repos/{owner}/{name}/badge.svg", Access::reader, show_badge, "workflow branch"},
    {"POST", "/api/v1/repos/{owner}/{name}/dispatches", Access::developer, dispatch_workflow, "", Work::git,
     "run.dispatch"},
    {"GET", "/api/v1/repos/{owner}/{name}/trees", Access::developer, list_known_commits, "", Work::blobs},
    {"POST", "/api/v1/repos/{owner}/{name}/trees", Access::developer, run_tree, "", Work::upload, "run.send"},
    {"GET", "/api/v1/repos/{owner}/{name}/secrets", Access::developer, list_values},
    {"PUT", "/api/v1/repos/{owner}/{name}/secrets/{key}", Access::admin, set_value, "environment dependabot",
     Work::quick, "secret.set"},
    {"DELETE", "/api/v1/repos/{owner}/{name}/secrets/{key}", Access::admin, remove_value, "environment dependabot",
     Work::quick, "secret.remove"},
    {"GET", "/api/v1/repos/{owner}/{name}/variables", Access::developer, list_values},
    {"PUT", "/api/v1/repos/{owner}/{name}/variables/{key}", Access::admin, set_value, "environment", Work::quick,
     "variable.set"},
    {"DELETE", "/api/v1/repos/{owner}/{name}/variables/{key}", Access::admin, remove_value, "environment", Work::quick,
     "variable.remove"},
    {"GET", "/api/v1/repos/{owner}/{name}/environments", Access::viewer, list_environments},
    {"PUT", "/api/v1/repos/{owner}/{name}/environments/{environment}", Access::admin, set_environment, "", Work::quick,
     "environment.set"},
    {"DELETE", "/api/v1/repos/{owner}/{name}/environments/{environment}", Access::admin, remove_environment, "",
     Work::quick, "environment.remove"},
    {"GET", "/api/v1/repos/{owner}/{name}/deployments", Access::viewer, list_deployments, "environment limit before"},
    {"GET", "/api/v1/tokens", Access::server_admin, list_tokens},
    {"POST", "/api/v1/tokens", Access::server_admin, create_token, "", Work::quick, "token.create"},
    {"DELETE", "/api/v1/tokens/{token}", Access::server_admin, revoke_token, "", Work::quick, "token.revoke"},
    {"GET", "/api/v1/queue", Access::viewer, show_queue, "limit"},
    {"GET", "/api/v1/usage", Access::viewer, show_usage, "repository days", Work::report},
    {"GET", "/api/v1/agents", Access::viewer, list_agents},
    {"GET", protocol::fleet_path, Access::agent, connect_agent, "protocol"},
    {"GET", protocol::pool_path, Access::own, connect_agent, "protocol"},
    {"POST", "/api/v1/agents/{agent}/drain", Access::server_admin, drain_agent, "", Work::quick, "agent.drain"},
    {"POST", "/api/v1/agents/{agent}/revoke", Access::server_admin, revoke_agent, "", Work::quick, "agent.revoke"},
    {"POST", "/api/v1/supplies/{method}", Access::own, call_job_storage, "arguments again", Work::own},
    {"GET", "/api/v1/backup", Access::server_admin, download_backup, "", Work::blobs, "backup.download"},
    {"GET", "/api/v1/owners/{owner}/secrets", Access::server_admin, list_values},
    {"PUT", "/api/v1/owners/{owner}/secrets/{key}", Access::server_admin, set_value, "dependabot", Work::quick,
     "secret.set"},
    {"DELETE", "/api/v1/owners/{owner}/secrets/{key}", Access::server_admin, remove_value, "dependabot", Work::quick,
     "secret.remove"},
    {"GET", "/api/v1/owners/{owner}/variables", Access::server_admin, list_values},
    {"PUT", "/api/v1/owners/{owner}/variables/{key}", Access::server_admin, set_value, "", Work::quick, "variable.set"},
    {"DELETE", "/api/v1/owners/{owner}/variables/{key}", Access::server_admin, remove_value, "", Work::quick,
     "variable.remove"},
    {"GET", "/api/v1/sign-in", Access::own, begin_provider_sign_in, "", Work::sign_in},
    {"GET", "/api/v1/sign-in-callback", Access::own, end_provider_sign_in, "", Work::sign_in},
    {"POST", "/api/v1/logins", Access::own, confirm_login},
    {"GET", "/api/v1/people", Access::server_admin, list_people},
    {"DELETE", "/api/v1/people/{who}", Access::server_admin, remove_person, "", Work::quick, "person.remove"},
    {"GET", "/api/v1/roles", Access::server_admin, list_grants},
    {"PUT", "/api/v1/roles/{who}", Access::server_admin, grant_role, "repository", Work::quick, "role.grant"},
    {"DELETE", "/api/v1/roles/{who}", Access::server_admin, revoke_role, "repository", Work::quick, "role.revoke"},
    {"GET", "/api/v1/audit", Access::admin, list_audit_log, "repository limit before"},
    {"GET", "/api/v1/apps", Access::server_admin, list_apps},
    {"POST", "/api/v1/apps", Access::server_admin, begin_app, "", Work::quick, "app.begin"},
    {"GET", "/api/v1/app-setup", Access::own, show_app_form},
    {"GET", "/api/v1/app-callback", Access::own, end_app, "", Work::git},
    {"POST", "/api/v1/apps/{app}/sync", Access::server_admin, sync_app, "", Work::git, "app.sync"},
    {"DELETE", "/api/v1/apps/{app}", Access::server_admin, remove_app, "", Work::git, "app.remove"},
    {"POST", "/app-hooks/{app}", Access::own, take_app_webhook, "", Work::own},
    {"GET", "/.well-known/openid-configuration", Access::own, show_issuer},
    {"GET", "/.well-known/jwks", Access::own, list_signing_keys},
    {"GET", "/api/v1/id-token", Access::own, issue_id_token},
    {"POST", "/api/v1/signing-keys", Access::server_admin, rotate_key, "", Work::quick, "oidc.rotate"},
    {"GET", "/api/v1/notifications", Access::server_admin, list_notifications},
    {"PUT", "/api/v1/notifications/{notification}", Access::server_admin, set_notification, "", Work::quick,
     "notification.set"},
    {"DELETE", "/api/v1/notifications/{notification}", Access::server_admin, remove_notification, "", Work::quick,
     "notification.remove"},
    {"POST", "/api/v1/notifications/{notification}/test", Access::server_admin, test_notification, "", Work::git,
     "notification.test"},
});

/// A last `{path}` takes all the segments that are left.
std::optional<StringMap> match(std::string_view pattern, const Strings& segments) {
    Strings wanted = split(pattern, '/');
    StringMap parameters;
    if (wanted.back() == "{path}" && segments.size() >= wanted.size()) {
        wanted.pop_back();
        parameters["path"] = net::percent_decode(join({segments.begin() + std::ssize(wanted), segments.end()}, "/"));
    } else if (wanted.size() != segments.size()) {
        return std::nullopt;
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i].starts_with('{') && !segments[i].empty()) {
            parameters[wanted[i].substr(1, wanted[i].size() - 2)] = net::percent_decode(segments[i]);
        } else if (wanted[i] != segments[i]) {
            return std::nullopt;
        }
    }
    return parameters;
}

/// Cancelling and draining do no harm twice, and must work when the disk has no room for a record of the request.
bool must_act_once(const Route& route) {
    return route.method != "GET" && route.handler != cancel_run && route.handler != drain_agent;
}

os::Executor* executor_for(const Api& api, const Route& route) {
    if (api.running == nullptr) return nullptr;
    Executors& all = api.running->executors;
    return std::array{&all.writes, &all.reports, &all.blobs, &all.archives, &all.git, &all.sign_in, &all.blobs}.at(
        static_cast<std::size_t>(route.work));
}

/// Has the first line of the body read into Call::body, and the rest into Call::file.
std::function<void(std::string_view)> upload_reader(const Api& api, const std::shared_ptr<Call>& call) {
    constexpr std::size_t largest_head = std::size_t{64} << 20U;
    call->file = std::make_shared<os::Fd>(api.store().blobs().new_file());
    return [call, cap = api.daemon().settings.tree_cap, size = std::uint64_t{0},
            has_head = false](std::string_view piece) mutable {
        size += piece.size();
        if (size > cap)
            throw net::Refusal(413, "the working tree is larger than the limit of {} (limits.tree)", format_size(cap));
        if (!has_head) {
            has_head = piece.contains('\n');
            call->body += take_line(piece);
            if (call->body.size() > largest_head)
                throw net::Refusal(413, "the first line is longer than the limit of {}", format_size(largest_head));
        }
        os::write_all(call->file->get(), piece, "a working tree");
    };
}

/// What the path and the query say besides the repository, such as `key=TOKEN environment=live`.
std::string describe_target(const Call& call) {
    Strings words;
    for (const StringMap* part : {&call.parameters, &call.request.query}) {
        for (const auto& [name, value] : *part) {
            const bool is_told_anyway =
                name == "name" || name == "run" || (name == "owner" && call.parameters.contains("name"));
            if (!value.empty() && !is_told_anyway) words.push_back(fmt::format("{}={}", name, value));
        }
    }
    return join(words, " ");
}

net::Response handle_and_record(const Api& api, const Route& route, const Call& call) {
    net::Response response = route.handler(api, call);
    if (route.action.empty()) return response;
    call.audit.actor = call.caller.value().name;
    call.audit.action = route.action;
    call.audit.details = trim(describe_target(call) + " " + call.audit.details);
    record_action(api.repos, call.audit);
    return response;
}

/// Reads the body, and then has the handler run where it belongs.
net::Response dispatch(const Api& api, const Route& route, Call admitted) {
    constexpr std::size_t largest_body = std::size_t{1} << 20U;
    if (route.work == Work::own || (route.method == "GET" && route.work == Work::quick))
        return route.handler(api, admitted);
    const auto call = std::make_shared<Call>(std::move(admitted));
    const auto handle = [&api, &route, call] {
        if (!call->caller || !must_act_once(route)) return handle_and_record(api, route, *call);
        return answer_once(api, *call, [&] { return handle_and_record(api, route, *call); });
    };
    net::Response step{.then = handle};
    if (route.work == Work::upload) {
        step.consume = upload_reader(api, call);
        step.then = [handle, git = &api.daemon().executors.git] {
            return net::Response{.then = handle, .executor = git};
        };
    } else if (route.method != "GET") {
        step = net::read_text(call->request, largest_body, [call, handle](const std::string& body) {
            call->body = body;
            return handle();
        });
    }
    step.executor = executor_for(api, route);
    return step;
}

net::Response route(const Api& api, const net::Request& request, bool is_local) {
    if (auto page = find_page(request)) return std::move(*page);
    const Strings segments = split(request.raw_path, '/');
    const std::string method = request.method == "HEAD" ? "GET" : request.method;
    Strings methods;
    for (const Route& each : routes) {
        auto parameters = match(each.path, segments);
        if (!parameters) continue;
        methods.emplace_back(each.method);
        if (each.method != method) continue;
        Call call{.request = request, .parameters = std::move(*parameters), .route = each.path};
        admit(api, call, each.access, is_local);
        for (const auto& [name, value] : request.query) {
            if (each.access != Access::own && !contains(split(each.query, ' '), name))
                throw net::Refusal(400, "the query has the unknown name '{}'", printable(name));
        }
        return dispatch(api, each, std::move(call));
    }
    if (methods.empty()) throw net::Refusal(404, "there is nothing at {}", abbreviate(printable(request.path), 200));
    throw net::Refusal(405, "{} takes {}", abbreviate(printable(request.path), 200), join(methods, " and "));
}

/// Takes one step toward an answer, and has the later steps taken in the same way.
net::Response guarded(const net::Request& request, const std::function<net::Response()>& step) {
    const std::string_view logged_path = request.path.starts_with(sites_path) ? sites_path : request.path;
    net::Response response;
    try {
        response = step();
    } catch (const std::exception& error) {
        response = net::error_response(error);
        if (response.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
        if (dynamic_cast<const net::Refusal*>(&error) == nullptr)
            log::error("{} {}: {}", request.method, logged_path, error.what());
    }
    if (response.then) {
        response.then = [&request, next = std::move(response.then)] { return guarded(request, next); };
        return response;
    }
    log::debug("{} {}: {}", request.method, logged_path, response.status);
    // Logs and artifacts are users' bytes, which no browser is to take for a page.
    response.headers["X-Content-Type-Options"] = "nosniff";
    response.headers.emplace("Content-Security-Policy", "sandbox; default-src 'none'");
    response.headers.emplace("Cache-Control", "no-store");
    return response;
}

}  // namespace

const DaemonServices& Api::daemon() const {
    if (running == nullptr)
        throw net::Refusal(409, "no server is running on this state; start 'ciorch serve', or name one with --server");
    return *running;
}

net::Response answer(const Api& api, const net::Request& request, bool is_local) {
    return guarded(request, [&] { return route(api, request, is_local); });
}

net::Response administer(const store::Home& home, const net::Request& request, std::string_view body) {
    const store::StorageSettings settings = store::last_storage_settings(home);
    if (settings.database.empty() && !os::environment_variable("CIORCH_DATABASE").empty())
        throw Error(
            "no server has used CIORCH_DATABASE from this state folder yet; start 'ciorch serve' first, or name one "
            "with --server");
    RepositoryStore repos(open_storage_alone(home, settings), std::nullopt);
    const Api api{repos};
    net::Response response = answer(api, request, true);
    if (response.consume) response.consume(body);
    return response.then ? response.then() : std::move(response);
}

Strings route_names() {
    return map_items(routes, [](const Route& each) { return fmt::format("{} {}", each.method, each.path); });
}

}  // namespace ciorch::server
