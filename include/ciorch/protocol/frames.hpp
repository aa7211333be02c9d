#pragma once

// One job's messages as bytes. A frame is a 4-byte little-endian length, one byte for the message's place in its
// variant, and that many bytes of payload: the text of a LogChunk, or the members of the others. An Assignment's event
// follows on a line of its own. All of it throws Error.

#include "ciorch/protocol/messages.hpp"

namespace ciorch::protocol {

enum class Encoding : std::uint8_t {
    /// Between machines, whose versions may differ.
    json,
    /// Between the processes of one agent, where JSON would be a sixth of the time between two short jobs.
    packed,
};

std::string frame_of(const Order& order, Encoding encoding = Encoding::json);
std::string frame_of(const JobEvent& event, Encoding encoding = Encoding::json);
/// What precedes the text in the frame of a LogChunk.
std::string frame_head_of(const LogChunk& chunk);

/// Remove the first frame from `bytes`, if all of it is there. A LogChunk points into `bytes`.
std::optional<Order> take_order(std::string_view& bytes, Encoding encoding = Encoding::json);
std::optional<JobEvent> take_event(std::string_view& bytes, Encoding encoding = Encoding::json);

}  // namespace ciorch::protocol
