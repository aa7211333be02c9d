#include "own_network.hpp"

#include <algorithm>

#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/route.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "foreign_socket.hpp"
#include "namespaces.hpp"

namespace ciorch::os {
namespace {

sockaddr ipv4_address(std::uint32_t address) {
    return std::bit_cast<sockaddr>(sockaddr_in{.sin_family = AF_INET, .sin_addr = {address}});
}

/// One that the kernel refuses, as where IPv6 is off, is left out.
void add_to_loopback(const Endpoint& endpoint, std::size_t number) {
    const Fd control(socket(endpoint.family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (endpoint.family == AF_INET6) {
        const struct {
            std::array<std::uint32_t, 4> address;
            std::uint32_t prefix_length;
            unsigned interface;
        } request{endpoint.address, 128, if_nametoindex("lo")};
        ioctl(control.get(), SIOCSIFADDR, &request);
        return;
    }
    ifreq request{};
    fmt::format_to_n(request.ifr_name, IFNAMSIZ - 1, "lo:{}", number);
    request.ifr_addr = ipv4_address(endpoint.address[0]);
    ioctl(control.get(), SIOCSIFADDR, &request);
    request.ifr_addr = ipv4_address(INADDR_BROADCAST);
    ioctl(control.get(), SIOCSIFNETMASK, &request);
}

void raise_loopback() {
    const Fd control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    std::string name = "lo";
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_MULTICAST;
    require(ioctl(control.get(), SIOCSIFFLAGS, &request), "start the job's loopback");
    rtentry multicast{.rt_dst = ipv4_address(htonl(INADDR_UNSPEC_GROUP)),
                      .rt_genmask = ipv4_address(htonl(0xf0000000)),
                      .rt_flags = RTF_UP,
                      .rt_dev = name.data()};
    require(ioctl(control.get(), SIOCADDRT, &multicast), "route multicast to the job's loopback");
}

/// 0 for a network that this process has no right over.
ino_t network_of(int socket) {
    const Fd network(ioctl(socket, SIOCGSKNS));
    struct stat status{};
    return fstat(network.get(), &status) == 0 ? status.st_ino : 0;
}

class ConnectionRouter {
public:
    ConnectionRouter(NetworkHandles handles, const NetworkPlan& plan)
        : calls_(std::move(handles.calls)), inside_(std::move(handles.ports)), plan_(plan) {}

    void serve() const {
        for (pollfd ready{calls_.get(), POLLIN}; poll(&ready, 1, -1) < 0 || (ready.revents & POLLHUP) == 0;) {
            seccomp_notif call{};
            if (ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
            try {
                route(call);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the call then stays inside, and fails there
            }
            seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
            ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
        }
    }

private:
    static std::optional<Endpoint> destination_of(const seccomp_notif& call) {
        const auto* place = call.data.nr == SYS_connect ? &call.data.args[1] : &call.data.args[4];
        sockaddr_storage address{};
        const iovec here{&address, std::min<std::size_t>(static_cast<socklen_t>(place[1]), sizeof address)};
        const iovec there{std::bit_cast<void*>(static_cast<std::uintptr_t>(place[0])), here.iov_len};
        if (process_vm_readv(static_cast<Pid>(call.pid), &here, 1, &there, 1, 0) <= 0) return std::nullopt;
        return Endpoint::from(reinterpret_cast<const sockaddr*>(&address));
    }

    /// Of the machine's own addresses, the namespace's servers come first.
    bool leads_out(const Endpoint& destination, int protocol) const {
        const auto is_it = [&](const Endpoint& own) { return own.has_address_of(destination); };
        if (destination.is_loopback() || destination.is_unspecified() || std::ranges::any_of(plan_.addresses, is_it))
            return !inside_.is_served(destination, protocol) && outside_.is_served(destination, protocol) &&
                   !(plan_.is_closed_port && plan_.is_closed_port(ntohs(destination.port)));
        return !destination.is_multicast();
    }

    void route(const seccomp_notif& call) const {
        const auto destination = destination_of(call);
        if (!destination) return;
        const ForeignSocket socket(static_cast<Pid>(call.pid), static_cast<int>(call.data.args[0]));
        const int protocol = socket.option(SO_PROTOCOL);
        if ((protocol != IPPROTO_TCP && protocol != IPPROTO_UDP && protocol != IPPROTO_MPTCP) ||
            network_of(socket.fd()) != network_ ||
            !leads_out(*destination, protocol == IPPROTO_UDP ? IPPROTO_UDP : IPPROTO_TCP))
            return;
        socket.replace([&](int replacement, unsigned flags) {
            seccomp_notif_addfd order{.id = call.id,
                                      .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                      .srcfd = static_cast<unsigned>(replacement),
                                      .newfd = static_cast<unsigned>(call.data.args[0]),
                                      .newfd_flags = flags};
            require(ioctl(calls_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &order), "replace a socket");
        });
    }

    Fd calls_;
    PortTable inside_;
    PortTable outside_{PortTable::open()};
    const NetworkPlan& plan_;
    ino_t network_ = network_of(inside_.fd());
};

}  // namespace

NetworkHandles set_up_own_network(const NetworkPlan& plan) {
    raise_loopback();
    for (std::size_t i = 0; i < plan.addresses.size(); ++i) add_to_loopback(plan.addresses[i], i);
    return {intercept(plan.filter), PortTable::open()};
}

void check_reach_into(Pid member) {
    const ForeignSocket trial(member, STDERR_FILENO);
    PortTable(PortTable::open()).check();
}

void serve_own_network(NetworkHandles handles, const NetworkPlan& plan) {
    ConnectionRouter(std::move(handles), plan).serve();
}

}  // namespace ciorch::os
