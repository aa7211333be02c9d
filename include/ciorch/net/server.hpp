#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "ciorch/base/units.hpp"
#include "ciorch/net/http.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::net {

struct ServerOptions {
    /// PEM files. With none, it speaks plain HTTP.
    Path certificate;
    Path key;
    /// Further clients get a 503. WebSockets that the handler has accepted do not count.
    std::size_t most_connections = 4096;
    /// For the whole of a request's head, with the TLS handshake.
    Duration header_time = std::chrono::seconds(10);
    /// For each piece of a body, in either direction, and between requests.
    Duration idle_time = std::chrono::seconds(60);
    /// A WebSocket's peer is pinged, and is gone when it has been silent for this long.
    Duration socket_silence = std::chrono::seconds(30);
    /// For a GET that waits for a thread. It then gets a 503.
    Duration queue_time = std::chrono::seconds(30);
    /// That move the bytes of all connections.
    std::size_t threads = 2;
    /// For trusted clients that look for an answer only after sending: what a handler leaves of a body is read first.
    bool reads_whole_bodies = false;
};

struct Listener {
    os::Fd socket;
    std::uint16_t port = 0;
};

/// `HOST:PORT` or `[IPV6]:PORT`, where port 0 is any that is free. Throws Error.
Listener listen_on(std::string_view address);
/// On a free port of 127.0.0.1. Throws Error.
Listener listen_on_loopback();

/// Answers HTTP/1.1 and WebSockets. A connection that waits takes no thread.
class Server {
public:
    /// `listener` is for TCP or a Unix socket. `executor` runs the handler; it and those of the responses must outlive
    /// the server. Throws Error for a certificate or key that cannot be used.
    Server(os::Fd listener, ServerOptions options, os::Executor& executor, Handler handler);
    /// Ends all connections, after a moment for the answers that are being made, and waits for their work.
    ~Server();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace ciorch::net
