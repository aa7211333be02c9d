#pragma once

#include <thread>

#include "ciorch/net/client.hpp"
#include "ciorch/os/event_loop.hpp"

namespace ciorch::agent {

/// Keeps a WebSocket to the server, from a thread of its own.
class ServerConnection {
public:
    /// They are called in the event loop.
    struct Handlers {
        std::function<void(const std::shared_ptr<net::WebSocket>&)> connected;
        /// An exception ends the connection.
        std::function<void(std::string_view)> received;
        std::function<void()> disconnected;
        /// Trying again would not help, and the connection has ended.
        std::function<void(const std::string&)> refused;
    };

    /// Throws Error for a URL that is none.
    ServerConnection(os::EventLoop& loop, net::ClientOptions server, std::string_view path, Handlers handlers);
    ServerConnection(const ServerConnection&) = delete;
    ServerConnection& operator=(const ServerConnection&) = delete;
    /// Close the socket first. It runs the loop until the connection has ended.
    ~ServerConnection();

private:
    class Reconnector;
    os::EventLoop& loop_;
    std::shared_ptr<Reconnector> reconnector_;
    std::thread thread_;
};

}  // namespace ciorch::agent
