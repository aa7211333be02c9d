#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ciorch/os/fd.hpp"
#include "ciorch/protocol/frames.hpp"

namespace ciorch::protocol {

/// One job's messages as packed frames over a stream socket, between processes of one agent.
class JobChannel {
public:
    explicit JobChannel(os::Fd socket) : socket_(std::move(socket)) {}

    int fd() const { return socket_.get(); }

    /// Small messages wait for flush(), and small log chunks that follow each other arrive as one. What is sent to a
    /// peer that is gone is dropped.
    void send(const Order& order);
    void send(const JobEvent& event);
    void flush();
    bool has_unsent() const { return !outgoing_.empty() || !text_.empty(); }

    /// Reads once. False when the peer is gone. It ends the life of the log chunks taken before.
    bool receive();
    /// The next whole message among those read. Throws Error for one that is malformed or of another version.
    std::optional<Order> next_order();
    std::optional<JobEvent> next_event();
    /// Drops the cancels that came too late for an earlier job. Empty when the peer is gone.
    std::optional<Assignment> await_assignment();

private:
    void queue(std::string_view bytes);
    void queue_text();
    template <class Message>
    std::optional<Message> next(std::optional<Message> (*take)(std::string_view&, Encoding));

    os::Fd socket_;
    std::string outgoing_;
    /// Log text that comes after `outgoing_`.
    std::string text_;
    std::string incoming_;
    /// The part of `incoming_` that is read and not yet taken.
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace ciorch::protocol
