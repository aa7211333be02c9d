#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "ciorch/base/text.hpp"
#include "ciorch/os/fd.hpp"

namespace ciorch::net {

struct Request {
    std::string method;
    /// The path and the query are decoded.
    std::string path;
    StringMap query;
    /// By their names in upper case.
    StringMap headers;
    /// Streams the body, once. Throws Error when the client goes away before its end.
    std::function<void(const std::function<void(std::string_view)>&)> read_body;

    /// The whole body. Throws Error past `limit` bytes.
    std::string text(std::size_t limit) const;
};

struct Response {
    unsigned status = 200;
    StringMap headers;
    std::string body;
    /// Sent in place of `body`, whole or in the range that the request asks for.
    os::Fd file;
};

/// May be called by several threads at once. An exception becomes a 500 with its message.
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
