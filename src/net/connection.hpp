#pragma once

#include <memory>

#include "ciorch/net/server.hpp"

#include "switchboard.hpp"

namespace ciorch::net {

/// Closing a socket that has unread bytes resets it, which can destroy the answer on its way. So what still comes is
/// dropped, for at most this long.
constexpr Duration linger_time = std::chrono::seconds(2);

/// Answers one client's requests, until it leaves, fails or goes to the `switchboard`, or `stop` is raised.
void answer_requests(const std::shared_ptr<Channel>& channel, const ServerOptions& options, const Handler& handler,
                     const Flag& stop, Switchboard& switchboard) noexcept;

}  // namespace ciorch::net
