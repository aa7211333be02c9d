#pragma once

#include "ciorch/net/server.hpp"

#include "../transport.hpp"

namespace ciorch::net {

/// One client of a server, on the thread of its context. Its operations keep it alive until it has ended.
class Connection {
public:
    /// What a server's connections share.
    struct Service {
        ServerOptions options;
        os::Executor& executor;
        Handler handler;
    };

    /// Its share of ServerOptions::most_connections is given back by dropping `slot`, and with none it gets a 503.
    /// `presence` is dropped when all its work is over.
    static std::shared_ptr<Connection> start(std::shared_ptr<asio::io_context> context,
                                             std::unique_ptr<Transport> transport, const Service& service,
                                             std::shared_ptr<void> slot, std::shared_ptr<void> presence);
    virtual ~Connection() = default;

    /// It finishes the answer that is being made, unless that is a stream, and ends.
    virtual void stop() = 0;
    virtual void abort() = 0;
};

}  // namespace ciorch::net
