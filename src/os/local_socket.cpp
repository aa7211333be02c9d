#include "ciorch/os/local_socket.hpp"

#include <array>
#include <csignal>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "ciorch/os/process.hpp"

namespace ciorch::os {
namespace {

constexpr std::int64_t largest_parcel = std::int64_t{64} << 20U;

/// An address holds 107 bytes, so the folder is named by a descriptor.
Fd open_socket(const Path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
    const Fd folder(open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    sockaddr_un address{.sun_family = AF_UNIX};
    fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().native())
        .copy(address.sun_path, sizeof address.sun_path - 1);
    Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!folder || !fd || attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        throw Error("cannot use the socket {}: {}", path.string(), last_error());
    return fd;
}

}  // namespace

Fd listen_at(const Path& path) {
    Fd fd = open_socket(path, bind);
    if (chmod(path.c_str(), 0666) != 0 || listen(fd.get(), SOMAXCONN) != 0)
        throw Error("cannot listen at {}: {}", path.string(), last_error());
    return fd;
}

Fd connect_to(const Path& path) {
    return open_socket(path, connect);
}

Fd accept_from(int listener) {
    return Fd(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
}

void send_parcel(int socket, std::string_view bytes, int fd) {
    if (!send_descriptor(socket, std::ssize(bytes), fd) || !write_all(socket, bytes, "a message"))
        throw Error("the process at the other end is gone");
}

Parcel receive_parcel(int socket) {
    auto head = receive_descriptor(socket);
    if (!head) throw Error("the process at the other end is gone");
    if (head->first < 0 || head->first > largest_parcel) throw Error("a message is too large");
    Parcel parcel{std::string(head->first, '\0'), std::move(head->second)};
    for (std::span<char> rest(parcel.bytes); !rest.empty();) {
        const std::size_t count = read_some(socket, rest).value_or(0);
        if (count == 0) throw Error("the process at the other end is gone");
        rest = rest.subspan(count);
    }
    return parcel;
}

void die_with_writer_of(int fd) {
    setpgid(0, 0);
    if (fcntl(fd, F_SETOWN, -getpid()) != 0 || fcntl(fd, F_SETSIG, SIGKILL) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)
        throw Error("cannot watch a pipe: {}", last_error());
    if (wait_readable(std::array{fd}, Duration::zero())[0]) throw Error("the process at the other end is gone");
}

}  // namespace ciorch::os
