#pragma once

#include <memory>

#include "ciorch/net/server.hpp"

#include "channel.hpp"

namespace ciorch::net {

/// Closing a socket that has unread bytes resets it, which can destroy the answer on its way. So what still comes is
/// dropped, for at most this long.
constexpr Duration linger_time = std::chrono::seconds(2);

/// Answers one client's requests, until it leaves or fails, or `stop` is raised.
void answer_requests(const std::shared_ptr<Channel>& channel, const ServerOptions& options, const Handler& handler,
                     const Flag& stop) noexcept;

}  // namespace ciorch::net
