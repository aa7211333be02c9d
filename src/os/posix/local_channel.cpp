#include "ciorch/os/local_channel.hpp"

#include <array>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "descriptor_passing.hpp"
#include "native.hpp"

namespace ciorch::os {
namespace {

constexpr std::int64_t largest_message = std::int64_t{64} << 20U;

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
    while ((count = recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR) {
    }
    if (count != sizeof message.number) return std::nullopt;
    int fd = -1;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    return std::pair(message.number, Fd(fd));
}

std::pair<LocalChannel, LocalChannel> LocalChannel::make_pair() {
    auto [first, second] = make_socket_pair();
    return {LocalChannel(std::move(first)), LocalChannel(std::move(second))};
}

LocalChannel LocalChannel::from_parent() {
    close_all_but({});
    LocalChannel channel(duplicate(standard_input));
    dup2(Fd(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), standard_input);
    return channel;
}

bool LocalChannel::send(std::string_view bytes, int fd) const {
    return send_descriptor(socket_.get(), std::ssize(bytes), fd, bytes);
}

std::optional<LocalChannel::Message> LocalChannel::receive() const {
    auto head = receive_descriptor(socket_.get());
    if (!head) return std::nullopt;
    if (head->first < 0 || head->first > largest_message) throw Error("a message is too large");
    Message message{std::string(head->first, '\0'), std::move(head->second)};
    for (std::span<char> rest(message.bytes); !rest.empty();) {
        const std::size_t count = read_some(socket_.get(), rest).value_or(0);
        if (count == 0) return std::nullopt;
        rest = rest.subspan(count);
    }
    return message;
}

LocalChannel::Message LocalChannel::expect() const {
    auto message = receive();
    if (!message) throw Error("the process at the other end is gone");
    return std::move(*message);
}

}  // namespace ciorch::os
