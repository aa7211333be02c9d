#include "ciorch/os/local_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "ciorch/os/short_path.hpp"

namespace ciorch::os {
namespace {

Fd attach_socket(const Path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
    const ShortPath short_path(path);
    sockaddr_un address{.sun_family = AF_UNIX};
    short_path.text().copy(address.sun_path, sizeof address.sun_path - 1);
    Fd fd = open_socket(AF_UNIX, SOCK_STREAM, 0);
    if (!fd || attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        throw Error("cannot use the socket {}: {}", path.string(), last_error());
    return fd;
}

}  // namespace

Fd listen_at(const Path& path) {
    Fd fd = attach_socket(path, bind);
    if (chmod(path.c_str(), 0666) != 0 || listen(fd.get(), SOMAXCONN) != 0)
        throw Error("cannot listen at {}: {}", path.string(), last_error());
    return fd;
}

Fd connect_to(const Path& path) {
    return attach_socket(path, connect);
}

}  // namespace ciorch::os
