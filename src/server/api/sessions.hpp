#pragma once

// Who a browser is. Its cookie is a random text that stands for a token, and is never the token itself.

#include "ciorch/net/http.hpp"
#include "ciorch/store/registry.hpp"

#include "../registry_records.hpp"
#include "../repository_store.hpp"

namespace ciorch::server {

/// Throws net::Refusal for a request that another site could have made a browser send.
void check_own_page(const net::Request& request);

/// The token behind the request's cookie; unset for none, and when another site has caused the request. Throws
/// net::Refusal for a write that fails check_own_page().
std::optional<Token> signed_in_token(RepositoryStore& repos, const net::Request& request);

/// These two end the session that the request has, and return the `Set-Cookie` header of the answer.
std::string begin_session(RepositoryStore& repos, const net::Request& request, const Token& token);
std::string end_session(RepositoryStore& repos, const net::Request& request);

/// Voids the last code. Returns a new one unless an administrator has a token.
std::optional<std::string> invite_administrator(RepositoryStore& repos);
/// Uses the code up, for a new administrator's token whose text nobody knows. Unset for a code that is not valid.
std::optional<Token> accept_invitation(RepositoryStore& repos, const std::string& code);

}  // namespace ciorch::server
