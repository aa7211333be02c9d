// Who a browser is. Its cookie is a random text that stands for a token, and is never the token itself.

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/platform.hpp"

#include "routes.hpp"

namespace ciorch::server {
namespace {

constexpr Duration session_life = std::chrono::days(30);
constexpr Duration invitation_life = std::chrono::hours(1);

/// In the registry, by the hash of its cookie.
struct Session {
    static constexpr std::string_view kind = "session";
    std::string hash;
    std::string token_hash;
    Timestamp expires_at = 0;
};
BOOST_DESCRIBE_STRUCT(Session, (), (hash, token_hash, expires_at))

/// The registry has at most one, with an empty key.
struct Invitation {
    static constexpr std::string_view kind = "invitation";
    std::string code_hash;
    Timestamp expires_at = 0;
};
BOOST_DESCRIBE_STRUCT(Invitation, (), (code_hash, expires_at))

/// What was made while the clock was ahead must not last that much longer.
bool has_expired(const Api& api, Timestamp expires_at, Duration life) {
    const Duration left(expires_at - api.clock.now());
    return left < Duration::zero() || left > life + std::chrono::minutes(10);
}

/// Browsers share cookies among the ports of a host, which may be different servers.
std::string cookie_name(const net::Request& request) {
    return "ciorch_" + sha256_hex(value_of(request.headers, "HOST")).substr(0, 8);
}

std::string cookie_of(const net::Request& request) {
    const std::string start = cookie_name(request) + "=";
    for (const auto& pair : split(value_of(request.headers, "COOKIE"), ';')) {
        if (trim(pair).starts_with(start)) return std::string(trim(pair).substr(start.size()));
    }
    return {};
}

/// With no Path it holds for /api/v1, wherever a proxy has put that. `Origin` tells of a proxy's TLS too.
std::string cookie_header(const net::Request& request, std::string_view value, Duration life) {
    return fmt::format("{}={}; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_name(request), value,
                       life.count() / 1000,
                       value_of(request.headers, "ORIGIN").starts_with("https://") ? "; Secure" : "");
}

/// SameSite lets in the other ports and subdomains of a site.
bool is_from_elsewhere(const net::Request& request) {
    return value_of(request.headers, "SEC-FETCH-SITE").ends_with("-site");
}

/// Throws net::Refusal for a request that another site could have made a browser send.
void check_own_page(const net::Request& request) {
    // Before another origin may send this header, a browser asks the server, which never agrees.
    if (!request.headers.contains("X-CIORCH-PAGE") || is_from_elsewhere(request))
        throw net::Refusal(403, "only the server's own pages, which send 'X-Ciorch-Page', may do this with a cookie");
}

/// This and begin_session() end the session that the request has, and return the `Set-Cookie` header of the answer.
std::string end_session(const Api& api, const net::Request& request) {
    api.registry.remove<Session>(sha256_hex(cookie_of(request)));
    return cookie_header(request, "", {});
}

std::string begin_session(const Api& api, const net::Request& request, const Token& token) {
    constexpr std::size_t most_for_a_token = 100;
    const std::string cookie = os::random_hex(24);
    const Timestamp now = api.clock.now();
    api.registry.transaction([&] {
        end_session(api, request);
        std::vector<Session> sessions = api.registry.list<Session>();
        std::ranges::sort(sessions, std::greater(), &Session::expires_at);
        std::size_t count = 1;
        for (const Session& each : sessions) {
            if (has_expired(api, each.expires_at, session_life) ||
                (each.token_hash == token.hash && ++count > most_for_a_token))
                api.registry.remove<Session>(each.hash);
        }
        api.registry.put(sha256_hex(cookie), Session{sha256_hex(cookie), token.hash, now + session_life.count()});
    });
    return cookie_header(request, cookie, session_life);
}

/// Uses the code up, for a new administrator's token whose text nobody knows. Unset for a code that is not valid.
std::optional<Token> accept_invitation(const Api& api, const std::string& code) {
    std::optional<Token> token;
    api.registry.transaction([&] {
        const auto invitation = api.registry.find<Invitation>("");
        if (!invitation || invitation->code_hash != sha256_hex(code) ||
            has_expired(api, invitation->expires_at, invitation_life))
            return;
        api.registry.remove<Invitation>("");
        token = {"admin-" + os::random_hex(3), Role::admin, sha256_hex(os::random_hex(24)), api.clock.now()};
        api.registry.put(token->hash, *token);
    });
    return token;
}

net::Response session_response(const std::optional<Token>& token, const std::string& cookie = {}) {
    net::Response response = json_response(
        Json{{"name", token ? Json(token->name) : Json()}, {"role", token ? json::encode(token->role) : Json()}});
    if (!cookie.empty()) response.headers["Set-Cookie"] = cookie;
    return response;
}

}  // namespace

std::optional<Token> signed_in_token(const Api& api, const net::Request& request) {
    const std::string cookie = cookie_of(request);
    if (cookie.empty()) return std::nullopt;
    if (request.method != "GET" && request.method != "HEAD") check_own_page(request);
    const auto session = api.registry.find<Session>(sha256_hex(cookie));
    if (!session || has_expired(api, session->expires_at, session_life) || is_from_elsewhere(request))
        return std::nullopt;
    return api.registry.find<Token>(session->token_hash);
}

std::optional<std::string> invite_administrator(const Api& api) {
    api.registry.remove<Invitation>("");
    if (std::ranges::count(api.registry.list<Token>(), Role::admin, &Token::role) > 0) return std::nullopt;
    std::string code = os::random_hex(24);
    api.registry.put("", Invitation{sha256_hex(code), api.clock.now() + invitation_life.count()});
    return code;
}

net::Response show_session(const Api& api, const Call& call) {
    return session_response(signed_in_token(api, call.request));
}

net::Response sign_in(const Api& api, const Call& call) {
    check_own_page(call.request);
    const Fields fields(call, {"token", "code"});
    const bool is_invited = fields.has("code");
    const auto token = is_invited ? accept_invitation(api, fields.text("code"))
                                  : api.registry.find<Token>(sha256_hex(fields.required_text("token")));
    if (!token && is_invited) throw net::Refusal(401, "the link has been used, or has expired");
    if (!token) throw net::Refusal(401, "the token is not known, or was revoked");
    if (token->role == Role::agent) throw net::Refusal(403, "an agent's token cannot sign in");
    return session_response(token, begin_session(api, call.request, *token));
}

net::Response sign_out(const Api& api, const Call& call) {
    check_own_page(call.request);
    return session_response(std::nullopt, end_session(api, call.request));
}

}  // namespace ciorch::server
