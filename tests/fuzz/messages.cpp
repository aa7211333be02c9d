// The input is a message on the WebSocket between an agent and a server, in either direction, or a frame without its
// length.
#include <array>

#include "ciorch/expr/json.hpp"
#include "ciorch/protocol/fleet.hpp"
#include "ciorch/protocol/frames.hpp"

#include "targets.hpp"

namespace ciorch::fuzz {
namespace {

using namespace protocol;

template <class Message>
void try_frames(std::string_view frames, std::optional<Message> (*take)(std::string_view&, Encoding),
                Encoding encoding = Encoding::json) {
    while (const auto message = unless_refused([&] { return take(frames, encoding); }).value_or(std::nullopt)) {
        const std::string frame = frame_of(*message, encoding);
        std::string_view rest = std::string_view(frame).substr(0, frame.size() - 1);
        require(!take(rest, encoding) && rest.size() == frame.size() - 1,
                "a frame that is not whole is left for later");
        rest = frame;
        require(frame_of(take(rest, encoding).value(), encoding) == frame && rest.empty(),
                "a frame survives a round trip");
    }
}

template <class Message>
std::optional<Message> try_message(std::string_view bytes, Message (*read)(std::string_view)) {
    auto message = unless_refused([&] { return read(bytes); });
    if (message) require(to_bytes(read(to_bytes(*message))) == to_bytes(*message), "a message survives a round trip");
    return message;
}

}  // namespace

void try_messages(std::string_view input) {
    if (const auto message = try_message(input, read_agent_message)) {
        if (const auto* events = std::get_if<Events>(&*message)) try_frames(events->frames, take_event);
    } else if (const auto answer = try_message(input, read_server_message)) {
        if (const auto* order = std::get_if<JobOrder>(&*answer)) try_frames(order->frames, take_order);
    } else if (!input.empty()) {
        // With the length put right, which mutation rarely leaves so.
        std::string frame = frame_of(LogChunk{input.substr(1)});
        frame[4] = input[0];
        try_frames(frame, take_event);
        try_frames(frame, take_order);
        try_frames(frame, take_event, Encoding::packed);
    }
}

Strings sample_messages() {
    const auto body = std::make_shared<workflow::JobBody>();
    body->steps = {{.condition = {"always()"}, .run = {"true"}, .parallel = {{.uses = "a/b@v1"}}}};
    Strings samples{to_bytes(AgentMessage(Hello{"key", "name", Json{{"slots", 1}}, {1, 2}})),
                    to_bytes(AgentMessage(Condition{"is full"})), to_bytes(AgentMessage(DisconnectNotice{"why"})),
                    to_bytes(ServerMessage(Welcome{{{1, 2}}})), to_bytes(ServerMessage(Stored{{{1, 2}}}))};
    for (const JobEvent& event : std::array<JobEvent, 6>{
             LogChunk{"text"}, StepReport{.conclusion = Conclusion::success}, Annotation{.level = "error", .line = 1},
             JobResult{.outputs = {{"a", "1"}}, .reports = ReportSummary{.baseline = 1, .tables = {{"t", 1}}}},
             Waiting{true}, Platform{"image"}})
        append(samples, {to_bytes(AgentMessage(Events{1, 0, frame_of(event)})), frame_of(event).substr(4),
                         frame_of(event, Encoding::packed).substr(4)});
    for (const Order& order : std::array<Order, 2>{
             Assignment{.body = body, .event = "{}", .env = {{"A", "1"}}, .gpus = std::vector<Gpu>(1)}, Cancel{}})
        append(samples, {to_bytes(ServerMessage(JobOrder{1, frame_of(order)})), frame_of(order).substr(4)});
    return samples;
}

}  // namespace ciorch::fuzz
