#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ciorch/base/error.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/net/web_socket.hpp"
#include "ciorch/os/fd.hpp"

namespace ciorch::net {

/// Thrown by a handler, it becomes an answer with that status and the body `{"error": MESSAGE}`.
class Refusal : public Error {
public:
    template <class... Args>
    Refusal(unsigned code, fmt::format_string<Args...> format, Args&&... args)
        : Error(format, std::forward<Args>(args)...), status(code) {}

    unsigned status;
};

struct Request {
    std::string method;
    /// The path and the query are decoded.
    std::string path;
    StringMap query;
    /// By their names in upper case.
    StringMap headers;
    /// Streams the body, once. Throws Error when the client goes away before its end.
    std::function<void(const std::function<void(std::string_view)>&)> read_body;

    /// The path as it was sent, whose segments may hold an encoded `/`.
    std::string raw_path;

    /// The whole body. Throws Refusal 413 past `limit` bytes, at once when the length is declared.
    std::string text(std::size_t limit) const;
};

struct Response {
    unsigned status = 200;
    StringMap headers;
    std::string body;
    /// Sent in place of `body`, whole or in the range that the request asks for.
    os::Fd file;
    /// Writes the body in its place, piece by piece. Its argument sends one at once, and is false when the client is
    /// gone or the server is ending; an empty piece only asks for that. An exception breaks the answer off.
    std::function<void(const std::function<bool(std::string_view)>&)> stream;
    /// Accepts a WebSocket. A request that asks for none gets a 426.
    std::function<SocketListener(const std::shared_ptr<SocketSender>&)> upgrade;
};

/// May be called by several threads at once. An exception becomes a 500 with its message as the `error`.
using Handler = std::function<Response(const Request&)>;

struct Listener {
    os::Fd socket;
    std::uint16_t port = 0;
};

/// On a free port of 127.0.0.1. Throws Error.
Listener listen_on_loopback();
/// Answers HTTP/1.1, with a thread for each connection, for as long as the process lives.
[[noreturn]] void serve(const Listener& listener, const Handler& handler);

std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

}  // namespace ciorch::net
