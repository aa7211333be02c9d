#pragma once

// One job's messages as bytes. A frame is a 4-byte little-endian length, one byte for the message's place in its
// variant, and that many bytes of payload: the text of a LogChunk, or JSON for the others. An Assignment's event
// follows on a line of its own. All of it throws Error.

#include "ciorch/protocol/messages.hpp"

namespace ciorch::protocol {

std::string frame_of(const Order& order);
std::string frame_of(const JobEvent& event);
/// What precedes the text in the frame of a LogChunk.
std::string frame_head_of(const LogChunk& chunk);

/// Remove the first frame from `bytes`, if all of it is there. A LogChunk points into `bytes`.
std::optional<Order> take_order(std::string_view& bytes);
std::optional<JobEvent> take_event(std::string_view& bytes);

}  // namespace ciorch::protocol
