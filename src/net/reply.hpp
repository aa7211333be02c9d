#pragma once

#include <string>
#include <string_view>

#include "ciorch/net/http.hpp"

#include "channel.hpp"
#include "message.hpp"

namespace ciorch::net {

Response error_response(unsigned status, std::string_view message);
/// With headers that can add no line, and none for framing. Throws Error for a status or a name that HTTP does not
/// have.
Response sanitized(Response response);
/// The whole of a response that has only a `body`, and is the last on its connection.
std::string last_words(const Response& response);

/// Sends the answer to one request.
struct Reply {
    /// False when the connection cannot be kept. Any exception means that the answer was broken off.
    bool send(Response response) const;

    Channel& channel;
    const Head& request;
    bool keeps_alive;
    Duration patience;
    const Flag& stop;

private:
    bool send_stream(const Response& response) const;
};

}  // namespace ciorch::net
