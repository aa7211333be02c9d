#include "ciorch/protocol/fleet.hpp"

#include <array>

#include <boost/mp11/algorithm.hpp>

#include "ciorch/base/json_codec.hpp"

namespace ciorch::protocol {
namespace {

/// In the order of the variants.
constexpr std::array agent_kinds{"hello", "events", "drain", "farewell", "condition"};
constexpr std::array server_kinds{"welcome", "stored", "order", "drain", "farewell"};

template <class Message>
std::string write_message(const Message& message, const char* kind) {
    return std::visit(
        [&](const auto& content) {
            std::string bytes = json::dump(Json{{kind, json::encode(content)}}) + "\n";
            if constexpr (requires { content.frames; }) bytes += content.frames;
            return bytes;
        },
        message);
}

template <class Message, class Kinds>
Message read_message(std::string_view bytes, const Kinds& kinds) {
    const auto head = json::parse(take_line(bytes));
    if (!head) throw Error("a message does not start with a line of JSON: {}", head.error());
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
        const Json& members = json::member(*head, kinds.at(kind));
        if (!members.is_object()) continue;
        return boost::mp11::mp_with_index<std::variant_size_v<Message>>(kind, [&](auto index) -> Message {
            auto content = json::decode<std::variant_alternative_t<index, Message>>(members);
            if constexpr (requires { content.frames; }) content.frames = bytes;
            return content;
        });
    }
    throw Error("a message is of no known kind");
}

}  // namespace

std::string to_bytes(const AgentMessage& message) {
    return write_message(message, agent_kinds.at(message.index()));
}

std::string to_bytes(const ServerMessage& message) {
    return write_message(message, server_kinds.at(message.index()));
}

AgentMessage read_agent_message(std::string_view bytes) {
    return read_message<AgentMessage>(bytes, agent_kinds);
}

ServerMessage read_server_message(std::string_view bytes) {
    return read_message<ServerMessage>(bytes, server_kinds);
}

}  // namespace ciorch::protocol
