// Lets a client repeat a request whose answer was lost, without the server acting twice.
#pragma once

#include "routes.hpp"

namespace ciorch::server {

/// Calls `handle`, unless the same token has sent the request's `Idempotency-Key` before; then the answer is the one
/// of that time. When `handle` throws, the key stays unused. The call must have a token. Throws net::Refusal.
net::Response answer_once(const Api& api, const Call& call, const std::function<net::Response()>& handle);

/// Frees the keys that were first sent before that time.
void forget_answers(store::Registry& registry, Timestamp before);

}  // namespace ciorch::server
