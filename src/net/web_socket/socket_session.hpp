#pragma once

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/message.hpp>

#include "ciorch/net/client.hpp"

#include "../transport.hpp"

namespace ciorch::net {

/// Either end of a WebSocket, on the thread of its transport. Its operations keep it alive until it has ended.
class SocketSession {
public:
    struct Events {
        /// The next message is read once `resume` has been called, on the session's thread.
        std::function<void(std::string message, std::function<void()> resume)> received;
        /// The last call, which comes after any `resume`.
        std::function<void(const std::string& why)> ended;
    };

    /// The peer is pinged, and is gone when it has been silent, or has taken nothing, for `silence`.
    static std::shared_ptr<SocketSession> make(std::unique_ptr<Transport> transport, Duration silence);
    virtual ~SocketSession() = default;

    /// One of these two comes first. They say why the handshake has failed, or nothing.
    virtual void accept(const boost::beast::http::request<boost::beast::http::empty_body>& request,
                        const StringMap& headers, std::function<void(const std::string&)> done) = 0;
    virtual void connect(const std::string& host, const std::string& target, const StringMap& headers,
                         std::function<void(const std::string&, Answer)> done) = 0;

    /// It may outlive the session.
    virtual std::shared_ptr<SocketSender> sender() = 0;
    virtual void start(Events events) = 0;
    /// As SocketSender::close(), with the reason for Events::ended.
    virtual void close(const std::string& why) = 0;
};

}  // namespace ciorch::net
