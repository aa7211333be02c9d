#include "ciorch/protocol/frames.hpp"

#include <boost/mp11/algorithm.hpp>

#include "ciorch/base/json_codec.hpp"

namespace ciorch::protocol {
namespace {

constexpr std::size_t head_size = 5;
/// Leaves room in a WebSocket's message.
constexpr std::size_t largest_payload = std::size_t{60} << 20U;

std::string head_of(std::size_t kind, std::size_t size) {
    if (size > largest_payload) throw Error("a message is larger than the limit of {}", format_size(largest_payload));
    std::string head;
    for (unsigned shift = 0; shift < 32; shift += 8) head += static_cast<char>(size >> shift);
    return head + static_cast<char>(kind);
}

template <class Message>
std::string write_frame(const Message& message) {
    const std::string payload = std::visit(
        []<class T>(const T& content) -> std::string {
            if constexpr (std::is_same_v<T, LogChunk>) {
                return std::string(content.text);
            } else if constexpr (std::is_same_v<T, Assignment>) {
                return json::write(content) + "\n" + content.event;
            } else {
                return json::write(content);
            }
        },
        message);
    return head_of(message.index(), payload.size()) + payload;
}

template <class Message>
Message read_payload(std::size_t kind, std::string_view payload) {
    if (kind >= std::variant_size_v<Message>) throw Error("received a message of the unknown kind {}", kind);
    return boost::mp11::mp_with_index<std::variant_size_v<Message>>(kind, [&](auto index) -> Message {
        using T = std::variant_alternative_t<index, Message>;
        if constexpr (std::is_same_v<T, LogChunk>) {
            return T{payload};
        } else if constexpr (std::is_same_v<T, Assignment>) {
            const auto line_end = payload.find('\n');
            T assignment = json::read<T>(payload.substr(0, line_end));
            assignment.event = payload.substr(line_end + 1);
            return assignment;
        } else {
            return json::read<T>(payload);
        }
    });
}

template <class Message>
std::optional<Message> take_frame(std::string_view& bytes) {
    if (bytes.size() < head_size) return std::nullopt;
    std::size_t size = 0;
    for (unsigned i = 0; i < 4; ++i) size |= std::size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    if (size > largest_payload)
        throw Error("received a message larger than the limit of {}", format_size(largest_payload));
    if (bytes.size() < head_size + size) return std::nullopt;
    const std::string_view frame = bytes.substr(0, head_size + size);
    bytes.remove_prefix(frame.size());
    return read_payload<Message>(static_cast<unsigned char>(frame[4]), frame.substr(head_size));
}

}  // namespace

std::string frame_of(const Order& order) {
    return write_frame(order);
}

std::string frame_of(const JobEvent& event) {
    return write_frame(event);
}

std::string frame_head_of(const LogChunk& chunk) {
    return head_of(JobEvent(chunk).index(), chunk.text.size());
}

std::optional<Order> take_order(std::string_view& bytes) {
    auto order = take_frame<Order>(bytes);
    if (const auto* job = order ? std::get_if<Assignment>(&*order) : nullptr;
        job != nullptr && job->protocol_version != version)
        throw Error("the coordinator speaks protocol version {}, and this agent version {}", job->protocol_version,
                    version);
    return order;
}

std::optional<JobEvent> take_event(std::string_view& bytes) {
    return take_frame<JobEvent>(bytes);
}

}  // namespace ciorch::protocol
