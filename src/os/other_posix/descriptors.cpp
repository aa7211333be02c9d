#include <algorithm>
#include <array>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ciorch/os/local_socket.hpp"

#include "../posix/native.hpp"

namespace ciorch::os {
namespace {

/// Another thread may start a child before this, but start_process() lets that inherit nothing.
Fd closing_on_exec(int fd) {
    if (fd >= 0) fcntl(fd, F_SETFD, FD_CLOEXEC);
    return Fd(fd);
}

}  // namespace

Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw_system_error(errno, "cannot make a pipe");
    return {closing_on_exec(ends[0]), closing_on_exec(ends[1])};
}

std::pair<Fd, Fd> make_socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw_system_error(errno, "cannot make a socket pair");
    // The default of macOS is 8 kB. Two processes that both write more than fits would wait for each other.
    constexpr int room = 256 * 1024;
    for (const int end : ends) {
        for (const int option : {SO_SNDBUF, SO_RCVBUF}) setsockopt(end, SOL_SOCKET, option, &room, sizeof room);
    }
    return {closing_on_exec(ends[0]), closing_on_exec(ends[1])};
}

Fd open_socket(int family, int type, int protocol) {
    return closing_on_exec(socket(family, type, protocol));
}

Fd accept_from(int listener) {
    return closing_on_exec(accept(listener, nullptr, nullptr));
}

void enlarge_pipe(int /*fd*/) {}

void close_all_but(std::vector<int> kept) {  // NOLINT(performance-unnecessary-value-param): Linux sorts it
    for (const std::string& name : list_names("/dev/fd")) {
        const auto fd = static_cast<int>(parse_count(name).value_or(0));
        if (fd > standard_error && std::ranges::count(kept, fd) == 0) close(fd);
    }
}

}  // namespace ciorch::os
