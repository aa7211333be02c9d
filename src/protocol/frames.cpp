#include "ciorch/protocol/frames.hpp"

#include <boost/mp11/algorithm.hpp>

#include "ciorch/base/json_codec.hpp"

#include "packing.hpp"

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

template <class T>
std::string write_payload(const T& content, Encoding encoding) {
    std::string payload = encoding == Encoding::json ? json::write(content) : pack(content);
    if constexpr (std::is_same_v<T, Assignment>) payload.append("\n").append(content.event);
    return payload;
}

std::string write_payload(const LogChunk& chunk, Encoding /*encoding*/) {
    return std::string(chunk.text);
}

template <class T>
T read_payload(std::string_view payload, Encoding encoding) {
    if constexpr (std::is_same_v<T, LogChunk>) {
        return T{payload};
    } else {
        // An assignment's event is compact JSON, and so has no line end in it.
        const auto end = std::is_same_v<T, Assignment> ? payload.rfind('\n') : std::string_view::npos;
        const std::string_view members = payload.substr(0, end);
        T content = encoding == Encoding::json ? json::read<T>(members) : unpack<T>(members);
        if constexpr (std::is_same_v<T, Assignment>) content.event = payload.substr(end + 1);
        return content;
    }
}

template <class Message>
std::string write_frame(const Message& message, Encoding encoding) {
    const std::string payload = std::visit([&](const auto& each) { return write_payload(each, encoding); }, message);
    // A byte can be six in JSON. What is too large for that must fail in its job, and not in the agent that passes it
    // on.
    if (encoding == Encoding::packed && payload.size() > largest_payload / 8) write_frame(message, Encoding::json);
    return head_of(message.index(), payload.size()) + payload;
}

template <class Message>
std::optional<Message> take_frame(std::string_view& bytes, Encoding encoding) {
    if (bytes.size() < head_size) return std::nullopt;
    std::size_t size = 0;
    for (unsigned i = 0; i < 4; ++i) size |= std::size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    if (size > largest_payload)
        throw Error("received a message larger than the limit of {}", format_size(largest_payload));
    if (bytes.size() < head_size + size) return std::nullopt;
    const std::string_view frame = bytes.substr(0, head_size + size);
    bytes.remove_prefix(frame.size());
    const std::size_t kind = static_cast<unsigned char>(frame[4]);
    if (kind >= std::variant_size_v<Message>) throw Error("received a message of the unknown kind {}", kind);
    return boost::mp11::mp_with_index<std::variant_size_v<Message>>(kind, [&](auto index) -> Message {
        return read_payload<std::variant_alternative_t<index, Message>>(frame.substr(head_size), encoding);
    });
}

}  // namespace

std::string frame_of(const Order& order, Encoding encoding) {
    return write_frame(order, encoding);
}

std::string frame_of(const JobEvent& event, Encoding encoding) {
    return write_frame(event, encoding);
}

std::string frame_head_of(const LogChunk& chunk) {
    return head_of(JobEvent(chunk).index(), chunk.text.size());
}

std::optional<Order> take_order(std::string_view& bytes, Encoding encoding) {
    auto order = take_frame<Order>(bytes, encoding);
    if (const auto* job = order ? std::get_if<Assignment>(&*order) : nullptr;
        job != nullptr && job->protocol_version != version)
        throw Error("the coordinator speaks protocol version {}, and this agent version {}", job->protocol_version,
                    version);
    return order;
}

std::optional<JobEvent> take_event(std::string_view& bytes, Encoding encoding) {
    return take_frame<JobEvent>(bytes, encoding);
}

}  // namespace ciorch::protocol
