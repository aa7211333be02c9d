#include "ciorch/base/hash.hpp"

#include "routes.hpp"
#include "sessions.hpp"

namespace ciorch::server {
namespace {

net::Response session_response(const std::optional<Token>& token, const std::string& cookie = {}) {
    net::Response response = json_response(
        Json{{"name", token ? Json(token->name) : Json()}, {"role", token ? json::encode(token->role) : Json()}});
    if (!cookie.empty()) response.headers["Set-Cookie"] = cookie;
    return response;
}

}  // namespace

net::Response show_session(const Api& api, const Call& call) {
    return session_response(signed_in_token(api.repos, call.request));
}

net::Response sign_in(const Api& api, const Call& call) {
    check_own_page(call.request);
    store::Registry& registry = api.repos.registry;
    const Fields fields(call, {"token", "code"});
    const bool is_invited = fields.has("code");
    const auto token = is_invited ? accept_invitation(api.repos, fields.text("code"))
                                  : registry.find<Token>(sha256_hex(fields.required_text("token")));
    if (!token && is_invited) throw net::Refusal(401, "the link has been used, or has expired");
    if (!token) throw net::Refusal(401, "the token is not known, or was revoked");
    if (token->role == Role::agent) throw net::Refusal(403, "an agent's token cannot sign in");
    return session_response(token, begin_session(api.repos, call.request, *token));
}

net::Response sign_out(const Api& api, const Call& call) {
    check_own_page(call.request);
    return session_response(std::nullopt, end_session(api.repos, call.request));
}

}  // namespace ciorch::server
