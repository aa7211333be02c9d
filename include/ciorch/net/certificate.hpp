#pragma once

#include <string>

namespace ciorch::net {

/// Both are PEM.
struct Certificate {
    std::string certificate;
    std::string key;
};

/// A self-signed one for a name or an IP address, which a client can trust as its CA. Throws Error.
Certificate make_certificate(const std::string& host);

}  // namespace ciorch::net
