#pragma once

#include "ciorch/net/client.hpp"

namespace ciorch::net {

/// As Client::open_socket(). libcurl makes the connection, through any proxy and with TLS, and Beast speaks on it.
std::expected<std::shared_ptr<WebSocket>, Answer> open_client_socket(const ClientOptions& options,
                                                                     const std::string& target);

}  // namespace ciorch::net
