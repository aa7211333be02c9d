#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ciorch/os/fd.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::protocol {

/// One job's messages over a stream socket. A frame is a 4-byte little-endian length, one byte for the message's place
/// in its variant, and that many bytes of payload: the text of a LogChunk, or JSON for the others. An
/// Assignment's event follows on a line of its own.
class Channel {
public:
    explicit Channel(os::Fd socket) : socket_(std::move(socket)) {}

    int fd() const { return socket_.get(); }

    /// Small messages wait for flush(). What is sent to a peer that is gone is dropped.
    void send(const Order& order);
    void send(const JobEvent& event);
    void flush();
    bool has_unsent() const { return !outgoing_.empty(); }

    /// Reads once. False when the peer is gone. It ends the life of the log chunks taken before.
    bool receive();
    /// The next whole message among those read. Throws Error for one that is malformed or of another version.
    std::optional<Order> next_order();
    std::optional<JobEvent> next_event();
    /// Waits for the first order. Empty when the peer is gone.
    std::optional<Assignment> await_assignment();

private:
    struct Frame {
        std::size_t kind;
        std::string_view payload;
    };

    void send_frame(Frame frame);
    std::optional<Frame> next_frame();

    os::Fd socket_;
    std::string outgoing_;
    std::string incoming_;
    /// The part of `incoming_` that is read and not yet taken.
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace ciorch::protocol
