#include "ciorch/os/local_channel.hpp"

#include <array>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../descriptor_passing.hpp"
#include "native.hpp"

namespace ciorch::os {
namespace {

#ifdef MSG_CMSG_CLOEXEC
constexpr int receive_flags = MSG_CMSG_CLOEXEC;
#else
constexpr int receive_flags = 0;
#endif

/// The argument of sendmsg() and recvmsg() for a number and one descriptor.
struct SocketMessage {
    SocketMessage() {
        header.msg_iov = parts.data();
        header.msg_iovlen = parts.size();
        header.msg_control = control.data();
        header.msg_controllen = control.size();
    }
    SocketMessage(const SocketMessage&) = delete;
    SocketMessage& operator=(const SocketMessage&) = delete;

    std::int64_t number = 0;
    std::array<iovec, 2> parts{{{&number, sizeof number}}};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{};
};

}  // namespace

bool send_descriptor(int socket, std::int64_t number, int fd, std::string_view payload) {
    SocketMessage message;
    message.number = number;
    message.parts[1] = {const_cast<char*>(payload.data()), payload.size()};
    if (fd < 0) {
        message.header.msg_controllen = 0;
    } else {
        cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(sizeof fd);
        std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    ssize_t count = 0;
    while ((count = sendmsg(socket, &message.header, MSG_NOSIGNAL)) < 0) {
        if (errno != EINTR) return false;
    }
    return write_all(socket, payload.substr(count - sizeof number), "a message");
}

std::optional<std::pair<std::int64_t, Fd>> receive_descriptor(int socket) {
    SocketMessage message;
    ssize_t count = 0;
    while ((count = recvmsg(socket, &message.header, receive_flags)) < 0 && errno == EINTR) {
    }
    if (count != sizeof message.number) return std::nullopt;
    int fd = -1;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    if (fd >= 0 && receive_flags == 0) fcntl(fd, F_SETFD, FD_CLOEXEC);
    return std::pair(message.number, Fd(fd));
}

LocalChannel LocalChannel::from_parent() {
    close_all_but({});
    LocalChannel channel(duplicate(standard_input));
    dup2(Fd(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), standard_input);
    return channel;
}

}  // namespace ciorch::os
