#pragma once

#include <optional>
#include <string>

namespace ciorch::net {

/// Binary messages of up to 64 MiB in both directions.
class WebSocket {
public:
    virtual ~WebSocket() = default;

    /// Waits for the next message; empty once the connection has ended. For one thread only. Sending and pings make
    /// progress while it is in here.
    virtual std::optional<std::string> receive() = 0;
    /// Why the connection has ended, for that thread.
    virtual std::string ending() const = 0;

    /// These two are for any thread at any time, and never wait. close() first sends what was sent before, within a
    /// few seconds.
    virtual void send(std::string message) = 0;
    virtual void close() = 0;
};

}  // namespace ciorch::net
