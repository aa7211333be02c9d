#include "response_head.hpp"

#include <boost/beast/http/status.hpp>

#include "ciorch/os/files.hpp"

#include "../headers.hpp"

namespace ciorch::net {

Response sanitized(Response response) {
    if (response.status < 200 || response.status > 599)
        throw Error("{} cannot be the status of an answer", response.status);
    std::erase_if(response.headers, [](const auto& header) { return is_framing_header(header.first); });
    for (auto& [name, value] : response.headers) {
        if (!is_token(name)) throw Error("'{}' cannot be the name of a header", printable(name));
        value = printable(value);
    }
    return response;
}

ByteRange choose_range(std::string_view header, Response& response) {
    const std::uint64_t total = os::size_of(response.file.get());
    if (response.status != 200 || !header.starts_with("bytes=")) return {0, total};
    const Strings ends = split(header.substr(6), '-');
    const auto start = parse_count(ends.front());
    const auto end = parse_count(ends.back());
    const bool is_tail = ends.front().empty() && end;
    if (ends.size() != 2 || (!start && !is_tail) || (!end && !ends.back().empty())) return {0, total};
    const std::uint64_t first = is_tail ? total - std::min(*end, total) : *start;
    const std::uint64_t last = is_tail ? total - 1 : std::min(end.value_or(total), total - 1);
    if (first >= total || last < first) {
        response.status = 416;
        response.headers["Content-Range"] = fmt::format("bytes */{}", total);
        return {};
    }
    response.status = 206;
    response.headers["Content-Range"] = fmt::format("bytes {}-{}/{}", first, last, total);
    return {first, last - first + 1};
}

std::string head_of(const Response& response, std::string_view framing, bool keeps_alive) {
    std::string head =
        fmt::format("HTTP/1.1 {} {}\r\n{}", response.status,
                    std::string_view(obsolete_reason(boost::beast::http::int_to_status(response.status))), framing);
    if (!keeps_alive) head += "Connection: close\r\n";
    for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
    return head + "\r\n";
}

}  // namespace ciorch::net
