#include "ciorch/builtin/services.hpp"

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/os/system.hpp"

#include "results_api.hpp"

namespace ciorch::builtin {
namespace {

using expr::Object;
using expr::Value;

constexpr std::size_t largest_message = std::size_t{1} << 20U;
constexpr std::string_view twirp_prefix = "/twirp/github.actions.results.api.v1.";
constexpr std::string_view legacy_prefix = "/_apis/artifactcache/";

std::string base64_url(std::string_view bytes) {
    return replace_all(replace_all(replace_all(base64(bytes), "=", ""), "+", "-"), "/", "_");
}

/// Clients read the claims and never check the signature, which here is the secret.
std::string make_token() {
    constexpr Timestamp lifetime_seconds = Timestamp{35} * 24 * 3600;
    const Timestamp now = timestamp_now() / 1000;
    const Object claims{{"scp", fmt::format("Actions.Results:{0}:{0}", ResultsApi::backend_id)},
                        {"ac", R"([{"Scope":"job","Permission":3}])"},
                        {"nbf", now - 60},
                        {"exp", now + lifetime_seconds}};
    return fmt::format("{}.{}.{}", base64_url(R"({"typ":"JWT","alg":"HS256"})"), base64_url(expr::to_json(claims)),
                       base64_url(os::random_hex(24)));
}

net::Response json(unsigned status, const Object& body) {
    return {status, {{"Content-Type", "application/json"}}, expr::to_json(body)};
}

class Router {
public:
    Router(protocol::Supplies& supplies, const std::string& url, const std::string& token)
        : authorization_(sha256_hex("Bearer " + token)), blobs_(supplies, mutex_, url), api_(supplies, blobs_) {}

    net::Response handle(const net::Request& request) {
        try {
            if (request.path.starts_with(Blobs::path_prefix)) return blobs_.handle(request);
            // Hashes are compared, so that the time taken tells nothing.
            if (sha256_hex(value_of(request.headers, "AUTHORIZATION")) != authorization_) {
                return json(401, {{"code", "unauthenticated"}, {"msg", "the token is not this job's"}});
            }
            if (auto response = route(request)) return std::move(*response);
            return json(404, {{"code", "bad_route"}, {"msg", "no such method: " + request.path}});
        } catch (const Error& error) {
            // Not a 5xx, which clients would retry for half a minute.
            return json(400, {{"code", "invalid_argument"}, {"msg", error.what()}, {"message", error.what()}});
        }
    }

private:
    static Value message_of(const net::Request& request) {
        return request.method == "POST" ? value_or_throw(expr::parse_json(request.text(largest_message))) : Value();
    }

    std::optional<net::Response> route(const net::Request& request) {
        if (request.path.starts_with(legacy_prefix))
            return route_legacy(request, request.path.substr(legacy_prefix.size()));
        if (!request.path.starts_with(twirp_prefix) || request.method != "POST") return std::nullopt;
        const Value message = message_of(request);
        const std::scoped_lock guard(mutex_);
        const auto reply = api_.call(request.path.substr(twirp_prefix.size()), message);
        return reply ? std::optional(json(200, *reply)) : std::nullopt;
    }

    /// The first cache protocol, to which the toolkit falls back when the server is not github.com.
    std::optional<net::Response> route_legacy(const net::Request& request, const std::string& path) {
        const Value message = message_of(request);
        std::unique_lock guard(mutex_);
        if (path == "cache") return find_legacy(request);
        if (path == "caches" && request.method == "POST") {
            const Value created = api_.create_cache(message);
            if (!created["ok"].truthy()) return json(409, {{"message", created["message"]}});
            reserved_[fmt::format("caches/{}", reserved_.size() + 1)] = message;
            return json(201, {{"cacheId", reserved_.size()}});
        }
        if (!reserved_.contains(path)) return std::nullopt;
        Object entry = reserved_[path].members();
        if (request.method == "PATCH") {
            guard.unlock();
            const std::string range = replace_all(value_of(request.headers, "CONTENT-RANGE"), "bytes ", "");
            blobs_.write_at(ResultsApi::upload_name(entry), value_or_throw(parse_count(split(range, '-').front())),
                            request);
        } else {
            entry.set("size_bytes", message["size"]);
            const Value saved = api_.finalize_cache(entry);
            if (!saved["ok"].truthy()) return json(409, {{"message", saved["message"]}});
        }
        return net::Response{.status = 204};
    }

    net::Response find_legacy(const net::Request& request) {
        const Strings keys = split(value_of(request.query, "keys"), ',');
        const Value found = api_.find_cache(Object{{"key", keys.front()},
                                                   {"restore_keys", expr::Array(keys.begin() + 1, keys.end())},
                                                   {"version", value_of(request.query, "version")}});
        if (!found["ok"].truthy()) return {.status = 204};
        return json(200, {{"cacheKey", found["matched_key"]}, {"archiveLocation", found["signed_download_url"]}});
    }

    std::string authorization_;
    std::mutex mutex_;
    Blobs blobs_;
    ResultsApi api_;
    std::map<std::string, Value> reserved_;
};

}  // namespace

Services start_services(protocol::Supplies& supplies) {
    const net::Listener listener = net::listen_on_loopback();
    const std::string url = fmt::format("http://127.0.0.1:{}", listener.port);
    const std::string token = make_token();
    os::fork_process({listener.socket.get()}, [&] {
        Router router(supplies, url, token);
        net::serve(listener, [&](const net::Request& request) { return router.handle(request); });
    });
    return {{{"ACTIONS_RUNTIME_TOKEN", token},
             {"ACTIONS_RESULTS_URL", url + "/"},
             {"ACTIONS_RUNTIME_URL", url + "/"},
             {"ACTIONS_CACHE_URL", url + "/"},
             {"ACTIONS_CACHE_SERVICE_V2", "True"}},
            token};
}

}  // namespace ciorch::builtin
