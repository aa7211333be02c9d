#pragma once

#include <array>

#include <netinet/in.h>

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

/// An IP address and a port. An IPv4 address that is mapped into IPv6 counts as IPv4.
struct Endpoint {
    /// Empty for an address of another family.
    static std::optional<Endpoint> from(const sockaddr* address);

    bool is_loopback() const;
    bool is_unspecified() const;
    bool is_multicast() const;
    bool has_address_of(const Endpoint& other) const { return family == other.family && address == other.address; }

    int family = AF_INET;
    /// These two are in the network's byte order.
    std::array<std::uint32_t, 4> address{};
    std::uint16_t port = 0;
};

/// Those that the interfaces of this process's network have, besides the loopback's and those of one link.
std::vector<Endpoint> own_addresses();

/// Tells which ports are served in the network that its socket was made in.
class PortTable {
public:
    /// Of this process's network. Throws Error.
    static Fd open();
    explicit PortTable(Fd socket) : socket_(std::move(socket)) {}

    int fd() const { return socket_.get(); }
    /// Whether a socket would take what is sent there by `protocol`, which is IPPROTO_TCP or IPPROTO_UDP.
    bool is_served(Endpoint endpoint, int protocol) const;
    /// For one of this process's network. Throws Error where the kernel does not answer such questions.
    void check() const;

private:
    Fd socket_;
};

}  // namespace ciorch::os
