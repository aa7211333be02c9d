#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "ciorch/net/client.hpp"
#include "ciorch/os/event_loop.hpp"

namespace ciorch::agent {

/// Keeps a WebSocket to the server, from a thread of its own.
class Dialer {
public:
    /// They are called in the event loop.
    struct Handlers {
        std::function<void(const std::shared_ptr<net::WebSocket>&)> connected;
        /// An exception ends the connection.
        std::function<void(std::string_view)> received;
        std::function<void()> disconnected;
        /// Trying again would not help, and the dialer has ended.
        std::function<void(const std::string&)> refused;
        std::function<void(const std::string&)> tell;
    };

    /// Throws Error for a URL that is none.
    Dialer(os::EventLoop& loop, net::ClientOptions server, std::string_view path, Handlers handlers);
    Dialer(const Dialer&) = delete;
    Dialer& operator=(const Dialer&) = delete;
    /// Close the socket first. It runs the loop until the connection has ended.
    ~Dialer();

private:
    class Line;
    os::EventLoop& loop_;
    std::shared_ptr<Line> line_;
    std::thread thread_;
};

}  // namespace ciorch::agent
