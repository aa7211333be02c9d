#include <array>
#include <cerrno>
#include <cstring>

#include <sys/socket.h>

#include "ciorch/os/process.hpp"

namespace ciorch::os {
namespace {

struct Envelope {
    explicit Envelope(std::int64_t value) : number(value) {
        message.msg_iov = &data;
        message.msg_iovlen = 1;
        message.msg_control = control.data();
        message.msg_controllen = control.size();
    }
    Envelope(const Envelope&) = delete;
    Envelope& operator=(const Envelope&) = delete;

    std::int64_t number;
    iovec data{&number, sizeof number};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{};
};

}  // namespace

bool send_descriptor(int socket, std::int64_t number, int fd) {
    Envelope envelope(number);
    if (fd < 0) {
        envelope.message.msg_controllen = 0;
    } else {
        cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = CMSG_LEN(sizeof fd);
        std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
    }
    while (sendmsg(socket, &envelope.message, MSG_NOSIGNAL) < 0) {
        if (errno != EINTR) return false;
    }
    return true;
}

std::optional<std::pair<std::int64_t, Fd>> receive_descriptor(int socket) {
    Envelope envelope(0);
    ssize_t count = 0;
    while ((count = recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR) {
    }
    if (count != sizeof envelope.number) return std::nullopt;
    int fd = -1;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message)) std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return std::pair(envelope.number, Fd(fd));
}

}  // namespace ciorch::os
