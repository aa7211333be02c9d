#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

/// Sends a number and a descriptor, or -1 for none, over one of make_socket_pair(), and `payload` behind them. False
/// when the peer is gone.
bool send_descriptor(int socket, std::int64_t number, int fd, std::string_view payload = {});
/// Leaves the payload in the socket. Empty when the peer is gone.
std::optional<std::pair<std::int64_t, Fd>> receive_descriptor(int socket);

}  // namespace ciorch::os
