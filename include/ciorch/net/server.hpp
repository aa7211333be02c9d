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
    /// For trusted clients that look for an answer only after sending: what a handler leaves of a body is read first.
    bool reads_whole_bodies = false;
};

/// `HOST:PORT` or `[IPV6]:PORT`, where port 0 is any that is free. Throws Error.
Listener listen_on(std::string_view address);

/// Answers HTTP/1.1 with a thread for each connection, and a few for all WebSockets. Its own refusals have the body
/// `{"error": "..."}`.
class Server {
public:
    /// `listener` is for TCP or a Unix socket. Throws Error for a certificate or key that cannot be used.
    Server(os::Fd listener, ServerOptions options, Handler handler);
    /// Ends all connections, after a moment for the answers that are being written, and waits for their threads.
    ~Server();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace ciorch::net
