#include <array>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ciorch/os/local_socket.hpp"

namespace ciorch::os {

Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error(errno, "cannot make a pipe");
    return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> make_socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw_system_error(errno, "cannot make a socket pair");
    }
    return {Fd(ends[0]), Fd(ends[1])};
}

Fd open_socket(int family, int type, int protocol) {
    return Fd(socket(family, type | SOCK_CLOEXEC, protocol));
}

Fd accept_from(int listener) {
    return Fd(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
}

}  // namespace ciorch::os
