#include "ciorch/base/units.hpp"
#include "ciorch/net/http.hpp"

namespace ciorch::net {

std::string Request::text(std::size_t limit) const {
    const auto check = [&](std::uint64_t size) {
        if (size > limit) throw Refusal(413, "the request is larger than the limit of {}", format_size(limit));
    };
    check(parse_count(value_of(headers, "CONTENT-LENGTH")).value_or(0));
    std::string body;
    read_body([&](std::string_view piece) {
        check(body.size() + piece.size());
        body += piece;
    });
    return body;
}

}  // namespace ciorch::net
