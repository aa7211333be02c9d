#pragma once

#include "ciorch/net/http.hpp"

namespace ciorch::net {

struct ByteRange {
    std::uint64_t first = 0;
    std::uint64_t size = 0;
};

/// Leaves nothing in its headers that could add a line or move the end of the message. Throws Error.
Response sanitized(Response response);
/// Narrows a response with a file to what `bytes=FIRST-[LAST]` or `bytes=-COUNT` asks for. Any other range is ignored.
ByteRange choose_range(std::string_view header, Response& response);
/// `framing` is the header line that says where the body ends, if one does.
std::string head_of(const Response& response, std::string_view framing, bool keeps_alive);

}  // namespace ciorch::net
