#include "ciorch/builtin/services.hpp"

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/base/jwt.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/net/server.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

#include "results_api.hpp"

namespace ciorch::builtin {
namespace {

using expr::Object;
using expr::Value;

constexpr std::size_t largest_message = std::size_t{1} << 20U;
constexpr std::string_view twirp_prefix = "/twirp/github.actions.results.api.v1.";
constexpr std::string_view legacy_prefix = "/_apis/artifactcache/";

/// Clients read the claims and never check the signature, which here is the secret.
std::string make_token() {
    constexpr Timestamp lifetime_seconds = Timestamp{35} * 24 * 3600;
    const Timestamp now = timestamp_now() / 1000;
    const Object claims{{"scp", fmt::format("Actions.Results:{0}:{0}", ResultsApi::backend_id)},
                        {"ac", R"([{"Scope":"job","Permission":3}])"},
                        {"nbf", now - 60},
                        {"exp", now + lifetime_seconds}};
    return fmt::format("{}.{}.{}", jwt::base64url(R"({"typ":"JWT","alg":"HS256"})"),
                       jwt::base64url(expr::to_json(claims)), jwt::base64url(os::random_hex(24)));
}

net::Response json_answer(unsigned status, const Object& body) {
    return {status, {{"Content-Type", "application/json"}}, expr::to_json(body)};
}

class Router {
public:
    Router(protocol::JobStorage& storage, const std::string& url, const std::string& token)
        : authorization_(sha256_hex("Bearer " + token)), blobs_(storage, url), api_(storage, blobs_) {}

    net::Response handle(const net::Request& request) {
        return guarded([&] {
            if (request.path.starts_with(Blobs::path_prefix)) return blobs_.handle(request);
            // Hashes are compared, so that the time taken tells nothing.
            if (sha256_hex(value_of(request.headers, "AUTHORIZATION")) != authorization_)
                return json_answer(401, {{"code", "unauthenticated"}, {"msg", "the token is not this job's"}});
            if (request.method != "POST") return route(request, {});
            return net::read_text(request, largest_message, [this, &request](const std::string& body) {
                return route(request, value_or_throw(expr::parse_json(body)));
            });
        });
    }

private:
    /// Keeps a failure of `step`, or of the steps after it, from being a 5xx, which clients would retry for half a
    /// minute.
    static net::Response guarded(const std::function<net::Response()>& step) {
        try {
            net::Response response = step();
            if (response.then) response.then = [next = std::move(response.then)] { return guarded(next); };
            return net::refusing_failures(std::move(response), 400);
        } catch (const Error& error) {
            return json_answer(400, {{"code", "invalid_argument"}, {"msg", error.what()}, {"message", error.what()}});
        }
    }

    net::Response route(const net::Request& request, const Value& message) {
        if (request.path.starts_with(legacy_prefix)) {
            if (auto response = route_legacy(request, request.path.substr(legacy_prefix.size()), message))
                return std::move(*response);
        } else if (request.path.starts_with(twirp_prefix) && request.method == "POST") {
            if (const auto reply = api_.call(request.path.substr(twirp_prefix.size()), message))
                return json_answer(200, *reply);
        }
        return json_answer(404, {{"code", "bad_route"}, {"msg", "no such method: " + request.path}});
    }

    /// The first cache protocol, to which the toolkit falls back when the server is not github.com.
    std::optional<net::Response> route_legacy(const net::Request& request, const std::string& path,
                                              const Value& message) {
        if (path == "cache") return find_legacy(request);
        if (path == "caches" && request.method == "POST") {
            const Value created = api_.create_cache(message);
            if (!created["ok"].truthy()) return json_answer(409, {{"message", created["message"]}});
            reserved_[fmt::format("caches/{}", reserved_.size() + 1)] = message;
            return json_answer(201, {{"cacheId", reserved_.size()}});
        }
        if (!reserved_.contains(path)) return std::nullopt;
        Object entry = reserved_[path].members();
        if (request.method == "PATCH") {
            const std::string range = replace_all(value_of(request.headers, "CONTENT-RANGE"), "bytes ", "");
            return blobs_.write_at(ResultsApi::upload_name(entry),
                                   value_or_throw(parse_count(split(range, '-').front())), request);
        }
        entry.set("size_bytes", message["size"]);
        const Value saved = api_.finalize_cache(entry);
        if (!saved["ok"].truthy()) return json_answer(409, {{"message", saved["message"]}});
        return net::Response{.status = 204};
    }

    net::Response find_legacy(const net::Request& request) {
        const Strings keys = split(value_of(request.query, "keys"), ',');
        const Value found = api_.find_cache(Object{{"key", keys.front()},
                                                   {"restore_keys", expr::Array(keys.begin() + 1, keys.end())},
                                                   {"version", value_of(request.query, "version")}});
        if (!found["ok"].truthy()) return {.status = 204};
        return json_answer(200,
                           {{"cacheKey", found["matched_key"]}, {"archiveLocation", found["signed_download_url"]}});
    }

    std::string authorization_;
    Blobs blobs_;
    ResultsApi api_;
    std::map<std::string, Value> reserved_;
};

std::string url_of(const net::Listener& listener) {
    return fmt::format("http://127.0.0.1:{}", listener.port);
}

/// Until the process is killed.
void serve_requests(protocol::JobStorage& storage, const net::Listener& listener, const std::string& token) {
    Router router(storage, url_of(listener), token);
    os::EventLoop loop;
    constexpr Duration never = std::chrono::years(1);
    const net::Server server(
        os::duplicate(listener.socket.get()),
        {.header_time = never, .idle_time = never, .queue_time = never, .threads = 1, .reads_whole_bodies = true}, loop,
        [&](const net::Request& request) { return router.handle(request); });
    const auto keep_running = loop.after(never, [] {});
    loop.run_until([] { return false; });
}

Services services_at(const std::string& url, const std::string& token, os::Pid process) {
    return {{{"ACTIONS_RUNTIME_TOKEN", token},
             {"ACTIONS_RESULTS_URL", url + "/"},
             {"ACTIONS_RUNTIME_URL", url + "/"},
             {"ACTIONS_CACHE_URL", url + "/"},
             {"ACTIONS_CACHE_SERVICE_V2", "True"}},
            token,
            process};
}

}  // namespace

Services start_services(protocol::JobStorage& storage) {
    const net::Listener listener = net::listen_on_loopback();
    const std::string token = make_token();
    const os::Pid process =
        os::fork_process({listener.socket.get()}, [&] { serve_requests(storage, listener, token); });
    return services_at(url_of(listener), token, process);
}

Services await_services(const std::function<os::Pid(os::Outputs)>& start) {
    os::Pipe output = os::make_pipe();
    const os::Pid process = start({output.write.get(), os::standard_error});
    output.write.close();
    std::string line;
    for (char c = 0; os::read_some(output.read.get(), {&c, 1}) == 1U && c != '\n';) line += c;
    const Strings words = split(line, ' ');
    if (words.size() != 2 || !line.starts_with("http://"))
        throw Error("the services for actions do not start: {}", printable(line));
    return services_at(words[0], words[1], process);
}

void serve_toolkit(const Invocation& call) {
    const net::Listener listener = net::listen_on_loopback();
    const std::string token = make_token();
    os::write_all(os::standard_output, fmt::format("{} {}\n", url_of(listener), token), "the address");
    serve_requests(call.storage, listener, token);
}

}  // namespace ciorch::builtin
