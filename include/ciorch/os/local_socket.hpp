#pragma once

// Unix sockets at paths of any length. All of it throws Error.

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// Whoever can reach the path may connect.
Fd listen_at(const Path& path);
Fd connect_to(const Path& path);
/// Gives no descriptor when the client has given up.
Fd accept_from(int listener);

/// Bytes, and a descriptor or none.
struct Parcel {
    std::string bytes;
    Fd fd;
};

void send_parcel(int socket, std::string_view bytes, int fd = -1);
Parcel receive_parcel(int socket);

/// Makes this process lead a group of its own, all of which is killed when the pipe that `fd` reads loses its writer.
void die_with_writer_of(int fd);

}  // namespace ciorch::os
