#pragma once

#include <optional>

#include "ciorch/net/http.hpp"

namespace ciorch::server {

/// The web interface's own files, which hold no data and so need no token. Unset for any other request.
std::optional<net::Response> find_page(const net::Request& request);

}  // namespace ciorch::server
