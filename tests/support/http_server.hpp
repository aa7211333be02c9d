#pragma once

#include "ciorch/net/server.hpp"
#include "ciorch/os/thread_pool.hpp"

namespace ciorch::test {

/// A server with threads of its own for the handler.
class HttpServer {
public:
    HttpServer(os::Fd listener, net::ServerOptions options, net::Handler handler)
        : server_(std::move(listener), std::move(options), threads_, std::move(handler)) {}

private:
    os::ThreadPool threads_{4};
    net::Server server_;
};

inline net::Handler with_body(std::function<net::Response(const net::Request&, const std::string&)> answer,
                              std::size_t limit = std::size_t{64} << 20U) {
    return [answer = std::move(answer), limit](const net::Request& request) {
        return net::read_text(request, limit,
                              [&answer, &request](const std::string& body) { return answer(request, body); });
    };
}

/// An answer that breaks off after `start`.
inline net::Response broken_stream(std::string start, unsigned status = 200) {
    return {.status = status, .stream = [start = std::move(start)](const net::Wake&) mutable {
                if (start.empty()) throw Error("no more");
                return net::Piece{std::exchange(start, {})};
            }};
}

}  // namespace ciorch::test
