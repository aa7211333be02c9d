#pragma once

#include <functional>
#include <optional>
#include <string>

namespace ciorch::net {

/// The sending half of a WebSocket, whose messages are binary and of up to 64 MiB. It is for any thread at any time,
/// and never waits.
class SocketSender {
public:
    virtual ~SocketSender() = default;

    virtual void send(std::string message) = 0;
    /// It first sends what was sent before, within a few seconds.
    virtual void close() = 0;
};

/// A client's end.
class WebSocket : public SocketSender {
public:
    /// Waits for the next message; empty once the connection has ended. For one thread only. Sending and pings make
    /// progress while it is in here.
    virtual std::optional<std::string> receive() = 0;
    /// Why the connection has ended, for that thread.
    virtual std::string ending() const = 0;
};

/// The receiving half of a server's end. Its calls come one at a time, on the executor of the response that has
/// accepted the socket. The next message is read only after that.
struct SocketListener {
    /// An exception closes the socket.
    std::function<void(std::string message)> received;
    /// The last call.
    std::function<void(const std::string& why)> ended;
};

}  // namespace ciorch::net
