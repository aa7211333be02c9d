#include "tcp.hpp"

#include <array>
#include <cerrno>

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "ciorch/net/server.hpp"

namespace ciorch::net {
namespace {

using Endpoints = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Endpoints resolve(const Address& address) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int code = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
        const std::string cause = code == EAI_SYSTEM ? os::last_error() : gai_strerror(code);
        throw Broken(Broken::Cause::lost, fmt::format("cannot look up {}: {}", address.host, cause));
    }
    return {found, freeaddrinfo};
}

/// Leaves the cause of a failure in `errno`.
bool connect_within(int socket, const addrinfo& endpoint, Duration patience) {
    if (connect(socket, endpoint.ai_addr, endpoint.ai_addrlen) == 0) return true;
    if (errno != EINPROGRESS) return false;
    std::array requests{pollfd{socket, POLLOUT, 0}};
    int problem = ETIMEDOUT;
    socklen_t size = sizeof problem;
    if (poll_until(requests, deadline_in(patience))) getsockopt(socket, SOL_SOCKET, SO_ERROR, &problem, &size);
    errno = problem;
    return problem == 0;
}

/// Takes the host's IPv4 address when it has both kinds, as `localhost` does.
Listener listen_over_tcp(const Address& address) {
    const Endpoints endpoints = resolve(address);
    const addrinfo* chosen = endpoints.get();
    for (const addrinfo* each = chosen; each != nullptr && chosen->ai_family != AF_INET; each = each->ai_next) {
        if (each->ai_family == AF_INET) chosen = each;
    }
    os::Fd socket(::socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    sockaddr_in6 bound{};  // the port lies where IPv4 has it too
    socklen_t size = sizeof bound;
    if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(socket.get(), chosen->ai_addr, chosen->ai_addrlen) != 0 || listen(socket.get(), SOMAXCONN) != 0 ||
        getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
        throw Error("{}", os::last_error());
    }
    return {std::move(socket), ntohs(bound.sin6_port)};
}

}  // namespace

os::Fd connect_over_tcp(const Address& address, Duration patience) {
    const Endpoints endpoints = resolve(address);
    int count = 1;
    for (const addrinfo* each = endpoints->ai_next; each != nullptr; each = each->ai_next) ++count;
    std::string cause;
    for (const addrinfo* each = endpoints.get(); each != nullptr; each = each->ai_next) {
        os::Fd socket(::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        if (socket && connect_within(socket.get(), *each, patience / count)) return socket;
        // That this machine has no IPv6 says less than how IPv4 failed.
        if (cause.empty() || each->ai_family == AF_INET) cause = os::last_error();
    }
    throw Broken(Broken::Cause::lost, cause);
}

Listener listen_on(std::string_view address) {
    try {
        return listen_over_tcp(value_or_throw(parse_address(address)));
    } catch (const Error& error) {
        throw Error("cannot listen on '{}': {}", printable(address), error.what());
    }
}

Listener listen_on_loopback() {
    return listen_on("127.0.0.1:0");
}

}  // namespace ciorch::net
