#include "ciorch/os/local_channel.hpp"

#include "descriptor_passing.hpp"

namespace ciorch::os {

std::pair<LocalChannel, LocalChannel> LocalChannel::make_pair() {
    auto [first, second] = make_socket_pair();
    return {LocalChannel(std::move(first)), LocalChannel(std::move(second))};
}

bool LocalChannel::send(std::string_view bytes, int fd) const {
    return send_descriptor(socket_.get(), std::ssize(bytes), fd, bytes);
}

std::optional<LocalChannel::Message> LocalChannel::receive() const {
    constexpr std::int64_t largest_message = std::int64_t{64} << 20U;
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
