#include "endpoint.hpp"

#include <algorithm>
#include <cstring>

#include <ifaddrs.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <sys/socket.h>

#include "namespaces.hpp"

namespace ciorch::os {

std::optional<Endpoint> Endpoint::from(const sockaddr* address) {
    if (address->sa_family == AF_INET) {
        const auto* four = reinterpret_cast<const sockaddr_in*>(address);
        return Endpoint{AF_INET, {four->sin_addr.s_addr}, four->sin_port};
    }
    if (address->sa_family != AF_INET6) return std::nullopt;
    const auto* six = reinterpret_cast<const sockaddr_in6*>(address);
    Endpoint endpoint{AF_INET6, {}, six->sin6_port};
    std::memcpy(endpoint.address.data(), &six->sin6_addr, sizeof six->sin6_addr);
    return IN6_IS_ADDR_V4MAPPED(&six->sin6_addr) ? Endpoint{AF_INET, {endpoint.address[3]}, endpoint.port} : endpoint;
}

bool Endpoint::is_loopback() const {
    return family == AF_INET ? ntohl(address[0]) >> 24U == IN_LOOPBACKNET : address == std::array{0U, 0U, 0U, htonl(1)};
}

bool Endpoint::is_unspecified() const {
    return address == decltype(address){};
}

bool Endpoint::is_multicast() const {
    return family == AF_INET ? IN_MULTICAST(ntohl(address[0])) : ntohl(address[0]) >> 24U == 0xffU;
}

std::vector<Endpoint> own_addresses() {
    ifaddrs* first = nullptr;
    require(getifaddrs(&first), "list this machine's addresses");
    std::vector<Endpoint> found;
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
        const auto endpoint = each->ifa_addr == nullptr ? std::nullopt : Endpoint::from(each->ifa_addr);
        if (!endpoint || endpoint->is_loopback() || (each->ifa_flags & IFF_UP) == 0) continue;
        if (endpoint->family == AF_INET || ntohl(endpoint->address[0]) >> 16U != 0xfe80U) found.push_back(*endpoint);
    }
    freeifaddrs(first);
    return found;
}

Fd PortTable::open() {
    Fd fd(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
    require(fd.get(), "look at the sockets of a network");
    return fd;
}

bool PortTable::is_served(Endpoint endpoint, int protocol) const {
    if (endpoint.is_unspecified()) {
        endpoint.address = endpoint.family == AF_INET ? std::array{htonl(INADDR_LOOPBACK), 0U, 0U, 0U}
                                                      : std::array{0U, 0U, 0U, htonl(1)};
    }
    struct {
        nlmsghdr head;
        inet_diag_req_v2 body;
    } request{{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
              {.sdiag_family = static_cast<std::uint8_t>(endpoint.family),
               .sdiag_protocol = static_cast<std::uint8_t>(protocol),
               .idiag_states = ~0U}};
    inet_diag_sockid& id = request.body.id;
    // The kernel takes the source for the local end in TCP, and the destination in UDP.
    (protocol == IPPROTO_TCP ? id.idiag_sport : id.idiag_dport) = endpoint.port;
    std::ranges::copy(endpoint.address, protocol == IPPROTO_TCP ? id.idiag_src : id.idiag_dst);
    std::ranges::fill(id.idiag_cookie, INET_DIAG_NOCOOKIE);
    nlmsghdr answer{};
    return send(socket_.get(), &request, sizeof request, 0) > 0 && recv(socket_.get(), &answer, sizeof answer, 0) > 0 &&
           answer.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}

void PortTable::check() const {
    for (const auto& [type, protocol] : {std::pair{SOCK_STREAM, IPPROTO_TCP}, {SOCK_DGRAM, IPPROTO_UDP}}) {
        const Fd server(socket(AF_INET, type | SOCK_CLOEXEC, 0));
        sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        auto* address = reinterpret_cast<sockaddr*>(&place);
        socklen_t size = sizeof place;
        // With no loopback there is no service to miss.
        if (bind(server.get(), address, size) != 0 || getsockname(server.get(), address, &size) != 0) return;
        listen(server.get(), 1);
        if (!is_served({AF_INET, {place.sin_addr.s_addr}, place.sin_port}, protocol))
            throw Error("the kernel does not list its sockets; it needs the modules tcp_diag and udp_diag");
    }
}

}  // namespace ciorch::os
