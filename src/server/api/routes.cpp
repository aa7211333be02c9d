#include "routes.hpp"

#include <array>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/log.hpp"
#include "ciorch/server/daemon.hpp"

#include "idempotency.hpp"

namespace ciorch::server {
namespace {

enum class Access : std::uint8_t {
    /// The handler checks a signature, a job's credential or a cookie, or has nothing to tell.
    own,
    /// A viewer, or anybody for a public repository, which the handler checks.
    reader,
    viewer,
    developer,
    admin,
    agent,
};

/// Which of the Executors runs a handler, and how it gets the body.
enum class Work : std::uint8_t {
    /// `reads` for a GET, and else `writes`.
    quick,
    report,
    blobs,
    git,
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
};

const auto routes = std::to_array<Route>({
    {"GET", "/healthz", Access::own, show_health},
    {"POST", "/hooks/{owner}/{name}", Access::own, take_webhook, "", Work::own},
    {"GET", "/metrics", Access::viewer, show_metrics},
    {"GET", "/api/v1/session", Access::own, show_session},
    {"POST", "/api/v1/session", Access::own, sign_in},
    {"DELETE", "/api/v1/session", Access::own, sign_out},
    {"GET", "/api/v1/events", Access::reader, stream_runs, "repository"},
    {"GET", "/api/v1/runs", Access::reader, list_runs, "repository workflow branch event result limit before"},
    {"GET", "/api/v1/runs/{run}", Access::reader, show_run, "repository since"},
    {"GET", "/api/v1/runs/{run}/events", Access::reader, stream_run, "since"},
    {"GET", "/api/v1/runs/{run}/overview", Access::reader, show_overview, "since"},
    {"GET", "/api/v1/runs/{run}/history", Access::reader, show_history, "table", Work::report},
    {"GET", "/api/v1/runs/{run}/jobs", Access::reader, list_jobs, "serials with offset limit"},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}", Access::reader, show_job},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/circumstances", Access::reader, show_command_and_last_pass, "",
     Work::report},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/log", Access::reader, show_log, "offset limit"},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/log/outline", Access::reader, show_log_outline, "from_byte to_byte",
     Work::blobs},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/log/lines", Access::reader, list_log_lines, "first limit", Work::blobs},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/log/search", Access::reader, search_log, "text first end", Work::blobs},
    {"GET", "/api/v1/runs/{run}/jobs/{serial}/page", Access::reader, show_kept_page},
    {"GET", "/api/v1/runs/{run}/results", Access::reader, show_results, "tests against", Work::report},
    {"POST", "/api/v1/runs/{run}/accept", Access::developer, accept_run},
    {"GET", "/api/v1/runs/{run}/artifacts", Access::reader, list_artifacts},
    {"GET", "/api/v1/runs/{run}/artifacts/{artifact}", Access::reader, download_artifact, "", Work::blobs},
    {"POST", "/api/v1/runs/{run}/cancel", Access::developer, cancel_run},
    {"POST", "/api/v1/runs/{run}/rerun", Access::developer, rerun_run, "", Work::git},
    {"POST", "/api/v1/runs/{run}/approve", Access::developer, approve_run},
    {"GET", "/api/v1/repos", Access::viewer, list_repositories},
    {"POST", "/api/v1/repos", Access::admin, add_repository},
    {"GET", "/api/v1/repos/{owner}/{name}", Access::viewer, show_repository},
    {"PATCH", "/api/v1/repos/{owner}/{name}", Access::admin, change_repository},
    {"DELETE", "/api/v1/repos/{owner}/{name}", Access::admin, remove_repository, "", Work::git},
    {"GET", "/api/v1/repos/{owner}/{name}/deliveries", Access::viewer, list_deliveries, "limit before"},
    {"GET", "/api/v1/repos/{owner}/{name}/workflows", Access::viewer, list_workflows, "ref"},
    {"GET", "/api/v1/repos/{owner}/{name}/badge.svg", Access::reader, show_badge, "workflow branch"},
    {"POST", "/api/v1/repos/{owner}/{name}/dispatches", Access::developer, dispatch_workflow, "", Work::git},
    {"GET", "/api/v1/repos/{owner}/{name}/trees", Access::developer, list_known_commits, "", Work::blobs},
    {"POST", "/api/v1/repos/{owner}/{name}/trees", Access::developer, run_tree, "", Work::upload},
    {"GET", "/api/v1/repos/{owner}/{name}/secrets", Access::developer, list_values},
    {"PUT", "/api/v1/repos/{owner}/{name}/secrets/{key}", Access::admin, set_value, "environment dependabot"},
    {"DELETE", "/api/v1/repos/{owner}/{name}/secrets/{key}", Access::admin, remove_value, "environment dependabot"},
    {"GET", "/api/v1/repos/{owner}/{name}/variables", Access::developer, list_values},
    {"PUT", "/api/v1/repos/{owner}/{name}/variables/{key}", Access::admin, set_value, "environment"},
    {"DELETE", "/api/v1/repos/{owner}/{name}/variables/{key}", Access::admin, remove_value, "environment"},
    {"GET", "/api/v1/repos/{owner}/{name}/environments", Access::viewer, list_environments},
    {"PUT", "/api/v1/repos/{owner}/{name}/environments/{environment}", Access::admin, set_environment},
    {"DELETE", "/api/v1/repos/{owner}/{name}/environments/{environment}", Access::admin, remove_environment},
    {"GET", "/api/v1/tokens", Access::admin, list_tokens},
    {"POST", "/api/v1/tokens", Access::admin, create_token},
    {"DELETE", "/api/v1/tokens/{token}", Access::admin, revoke_token},
    {"GET", "/api/v1/queue", Access::viewer, show_queue, "limit"},
    {"GET", "/api/v1/agents", Access::viewer, list_agents},
    {"GET", protocol::fleet_path, Access::agent, connect_agent, "protocol"},
    {"GET", protocol::pool_path, Access::own, connect_agent, "protocol"},
    {"POST", "/api/v1/agents/{agent}/drain", Access::admin, drain_agent},
    {"POST", "/api/v1/agents/{agent}/revoke", Access::admin, revoke_agent},
    {"POST", "/api/v1/supplies/{method}", Access::own, call_job_storage, "arguments again", Work::own},
    {"GET", "/api/v1/backup", Access::admin, download_backup, "", Work::blobs},
});

std::optional<StringMap> match(std::string_view pattern, const Strings& segments) {
    const Strings wanted = split(pattern, '/');
    if (wanted.size() != segments.size()) return std::nullopt;
    StringMap parameters;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i].starts_with('{') && !segments[i].empty()) {
            parameters[wanted[i].substr(1, wanted[i].size() - 2)] = net::percent_decode(segments[i]);
        } else if (wanted[i] != segments[i]) {
            return std::nullopt;
        }
    }
    return parameters;
}

[[noreturn]] void ask_for_token() {
    throw net::Refusal(
        401, "this needs a token, as 'Authorization: Bearer TOKEN'; ciorch takes it from CIORCH_TOKEN or --token-file");
}

void admit(const Api& api, Call& call, Access access, bool is_local) {
    if (access == Access::own) return;
    if (is_local) {
        call.token = {"local", Role::admin};
        return;
    }
    const std::string shown = call.bearer();
    call.token = shown.empty() ? signed_in_token(api, call.request) : api.registry.find<Token>(sha256_hex(shown));
    if (!call.token && shown.empty()) {
        if (access == Access::reader) return;
        ask_for_token();
    }
    if (!call.token) throw net::Refusal(401, "the token is not known, or was revoked");
    const Role needed =
        std::array{Role::viewer, Role::viewer, Role::viewer, Role::developer, Role::admin, Role::agent}.at(
            static_cast<std::size_t>(access));
    const Role held = call.token->role;
    if (held == Role::agent ? needed != Role::agent : held < needed)
        throw net::Refusal(403, "this needs the role {}, and the token has the role {}", name_of(needed),
                           name_of(held));
}

/// Cancelling and draining do no harm twice, and must work when the disk has no room for a record of the request.
bool must_act_once(const Route& route) {
    return route.method != "GET" && route.handler != cancel_run && route.handler != drain_agent;
}

os::Executor* executor_for(const Api& api, const Route& route) {
    if (api.running == nullptr) return nullptr;
    Executors& all = api.running->executors;
    return std::array{&all.writes, &all.reports, &all.blobs, &all.git, &all.blobs}.at(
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

/// Reads the body, and then has the handler run where it belongs.
net::Response dispatch(const Api& api, const Route& route, Call admitted) {
    constexpr std::size_t largest_body = std::size_t{1} << 20U;
    if (route.work == Work::own || (route.method == "GET" && route.work == Work::quick))
        return route.handler(api, admitted);
    const auto call = std::make_shared<Call>(std::move(admitted));
    const auto handle = [&api, &route, call] {
        if (!call->token || !must_act_once(route)) return route.handler(api, *call);
        return answer_once(api, *call, [&] { return route.handler(api, *call); });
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
    net::Response response;
    try {
        response = step();
    } catch (const std::exception& error) {
        response = net::error_response(error);
        if (response.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
        if (dynamic_cast<const net::Refusal*>(&error) == nullptr)
            log::error("{} {}: {}", request.method, request.path, error.what());
    }
    if (response.then) {
        response.then = [&request, next = std::move(response.then)] { return guarded(request, next); };
        return response;
    }
    log::debug("{} {}: {}", request.method, request.path, response.status);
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

void check_readable(const Api& api, const Call& call, const std::string& repository) {
    if (!call.token && !api.repos.find_repository(repository).value_or(Repository()).is_public) ask_for_token();
}

net::Response answer(const Api& api, const net::Request& request, bool is_local) {
    return guarded(request, [&] { return route(api, request, is_local); });
}

net::Response administer(const store::Home& home, const net::Request& request, std::string_view body) {
    RepositoryStore repos(home, std::nullopt);
    const Api api{repos};
    net::Response response = answer(api, request, true);
    if (response.consume) response.consume(body);
    return response.then ? response.then() : std::move(response);
}

Strings route_names() {
    return map_items(routes, [](const Route& each) { return fmt::format("{} {}", each.method, each.path); });
}

}  // namespace ciorch::server
