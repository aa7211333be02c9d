#pragma once

#include <memory>
#include <optional>

#include "ciorch/net/address.hpp"
#include "ciorch/net/client.hpp"

#include "channel.hpp"

namespace ciorch::net {

/// Opens connections to one server: by Unix socket, TCP or a proxy's tunnel, and with TLS where the URL says so.
class Dialer {
public:
    /// Throws Error for a URL, a proxy or certificates that cannot be used.
    explicit Dialer(const ClientOptions& options);

    const BaseUrl& url() const { return url_; }
    /// Throws Broken, or Error where trying again cannot help.
    std::shared_ptr<Channel> dial() const;

private:
    std::shared_ptr<Channel> dial_unix() const;
    std::shared_ptr<Channel> tunnel() const;

    std::string name_;
    BaseUrl url_;
    Duration patience_;
    std::optional<Proxy> proxy_;
    std::optional<Tls> tls_;
};

}  // namespace ciorch::net
