#include "ciorch/protocol/channel.hpp"

#include <cstring>

#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"

namespace ciorch::protocol {
namespace {

constexpr std::size_t header_size = 5;
constexpr std::size_t largest_payload = std::size_t{256} << 20U;
/// A payload of this size is written from where it is, without a copy.
constexpr std::size_t large_payload = 16384;

template <class Message>
std::string payload_of(const Message& message) {
    return std::visit(
        []<class T>(const T& content) -> std::string {
            if constexpr (std::is_same_v<T, LogChunk>) {
                return std::string(content.text);
            } else if constexpr (std::is_same_v<T, Assignment>) {
                return expr::to_json(expr::encode(content)) + "\n" + content.event;
            } else {
                return expr::to_json(expr::encode(content));
            }
        },
        message);
}

template <class Message>
Message decode_message(std::size_t kind, std::string_view payload) {
    if (kind >= std::variant_size_v<Message>) throw Error("received a message of the unknown kind {}", kind);
    return boost::mp11::mp_with_index<std::variant_size_v<Message>>(kind, [&](auto index) -> Message {
        using T = std::variant_alternative_t<index, Message>;
        if constexpr (std::is_same_v<T, LogChunk>) {
            return T{payload};
        } else if constexpr (std::is_same_v<T, Assignment>) {
            const auto line_end = payload.find('\n');
            T assignment = expr::decode<T>(value_or_throw(expr::parse_json(payload.substr(0, line_end))));
            assignment.event = payload.substr(line_end + 1);
            return assignment;
        } else {
            return expr::decode<T>(value_or_throw(expr::parse_json(payload)));
        }
    });
}

}  // namespace

void Channel::send(const Order& order) {
    send_frame({order.index(), payload_of(order)});
}

void Channel::send(const JobEvent& event) {
    if (const auto* chunk = std::get_if<LogChunk>(&event)) {
        send_frame({event.index(), chunk->text});
    } else {
        send_frame({event.index(), payload_of(event)});
    }
}

void Channel::send_frame(Frame frame) {
    if (frame.payload.size() > largest_payload) {
        throw Error("a message is larger than the limit of {}", format_size(largest_payload));
    }
    for (unsigned shift = 0; shift < 32; shift += 8) outgoing_ += static_cast<char>(frame.payload.size() >> shift);
    outgoing_ += static_cast<char>(frame.kind);
    if (frame.payload.size() >= large_payload) {
        flush();
        os::write_all(fd(), frame.payload, "a message");
        return;
    }
    outgoing_ += frame.payload;
    if (outgoing_.size() >= 4 * large_payload) flush();
}

void Channel::flush() {
    os::write_all(fd(), outgoing_, "a message");
    outgoing_.clear();
}

bool Channel::receive() {
    constexpr std::size_t smallest_buffer = 4096;
    constexpr std::size_t largest_read = std::size_t{256} << 10U;
    const bool was_full = end_ == incoming_.size();
    if (begin_ > 0) std::memmove(incoming_.data(), incoming_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    if (was_full && incoming_.size() - end_ < largest_read)
        incoming_.resize(std::max(2 * incoming_.size(), smallest_buffer));
    const auto count = os::read_some(fd(), std::span(incoming_).subspan(end_));
    end_ += count.value_or(0);
    return count != 0;
}

std::optional<Channel::Frame> Channel::next_frame() {
    const std::string_view waiting(incoming_.data() + begin_, end_ - begin_);
    if (waiting.size() < header_size) return std::nullopt;
    std::size_t size = 0;
    for (unsigned i = 0; i < 4; ++i) size |= std::size_t{static_cast<unsigned char>(waiting[i])} << (8 * i);
    if (size > largest_payload)
        throw Error("received a message larger than the limit of {}", format_size(largest_payload));
    if (waiting.size() < header_size + size) return std::nullopt;
    begin_ += header_size + size;
    return Frame{static_cast<unsigned char>(waiting[4]), waiting.substr(header_size, size)};
}

std::optional<Order> Channel::next_order() {
    const auto frame = next_frame();
    if (!frame) return std::nullopt;
    auto order = decode_message<Order>(frame->kind, frame->payload);
    if (const auto* job = std::get_if<Assignment>(&order); job != nullptr && job->protocol_version != version) {
        throw Error("the coordinator speaks protocol version {}, and this agent version {}", job->protocol_version,
                    version);
    }
    return order;
}

std::optional<Assignment> Channel::await_assignment() {
    while (receive()) {
        if (auto order = next_order()) return std::get<Assignment>(std::move(*order));
    }
    return std::nullopt;
}

std::optional<JobEvent> Channel::next_event() {
    const auto frame = next_frame();
    return frame ? std::optional(decode_message<JobEvent>(frame->kind, frame->payload)) : std::nullopt;
}

}  // namespace ciorch::protocol
