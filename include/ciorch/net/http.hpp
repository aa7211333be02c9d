#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ciorch/base/error.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/net/web_socket.hpp"
#include "ciorch/os/executor.hpp"
#include "ciorch/os/fd.hpp"

namespace ciorch::net {

/// Thrown by a handler, it becomes an answer with that status.
class Refusal : public Error {
public:
    template <class... Args>
    Refusal(unsigned code, fmt::format_string<Args...> format, Args&&... args)
        : Error(format, std::forward<Args>(args)...), status(code) {}

    unsigned status;
};

struct Request {
    /// Takes a target such as `/a%20b?c=d` apart. Throws Refusal.
    static Request to(std::string method, std::string_view target);

    std::string method;
    /// The path and the query are decoded.
    std::string path;
    StringMap query;
    /// By their names in upper case. Repeated ones are joined.
    StringMap headers;
    /// The path as it was sent, whose segments may hold an encoded `/`.
    std::string raw_path;
};

/// A part of a streamed body.
struct Piece {
    std::string text;
    bool is_last = false;
    /// How long to wait before asking for the next.
    Duration pause{};
};

/// Cuts the pause of a stream short. It is for any thread, as long as the stream's function exists.
using Wake = std::function<void()>;

/// An answer, or the next step toward one. Its functions are called one at a time and may refer to the request. They
/// hold a thread only while they run, so they must not wait for the client.
struct Response {
    unsigned status = 200;
    StringMap headers;
    std::string body;
    /// Sent in place of `body`, whole or in the range that the request asks for.
    os::Fd file;
    /// Gives the body in its place, piece by piece. An exception breaks the answer off.
    std::function<Piece(const Wake&)> stream;
    /// Accepts a WebSocket. A request that asks for none gets a 426.
    std::function<SocketListener(const std::shared_ptr<SocketSender>&)> upgrade;

    /// Gives the answer in place of this one, after `consume`, if that is set, has been given the request's body piece
    /// by piece. Both throw as a Handler does.
    std::function<Response()> then;
    std::function<void(std::string_view)> consume;

    /// Runs its functions, and reads its file. Null for the one that has made it.
    os::Executor* executor = nullptr;
};

/// May be called by several threads at once. An exception becomes an answer by error_response().
using Handler = std::function<Response(const Request&)>;

/// The status is that of a Refusal, 503 for a TemporaryError, and else 500. The body is `{"error": MESSAGE}`.
Response error_response(const std::exception& error);

/// Has the body read into memory, and then `respond` called with it. A body of more than `limit` bytes gets a 413, at
/// once when its length is declared.
Response read_text(const Request& request, std::uint64_t limit, std::function<Response(const std::string&)> respond);
/// The same into `file`.
Response read_into(os::Fd file, const Request& request, std::uint64_t limit, std::function<Response(os::Fd)> respond);

/// Has a TemporaryError of its `consume` answered with that status, for a client that is not to try again.
Response refusing_failures(Response response, unsigned status);

}  // namespace ciorch::net
