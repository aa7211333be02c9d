#include "reply.hpp"

#include <nlohmann/json.hpp>

namespace ciorch::net {
namespace {

struct Range {
    std::uint64_t first = 0;
    std::uint64_t size = 0;
};

/// Narrows the response to what `bytes=FIRST-[LAST]` or `bytes=-COUNT` asks for. Any other range is ignored.
Range choose_range(std::string_view header, Response& response) {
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
    std::string head = status_line(response.status).append(framing);
    if (!keeps_alive) head += "Connection: close\r\n";
    for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
    return head + "\r\n";
}

std::string length_header(std::uint64_t size) {
    return fmt::format("Content-Length: {}\r\n", size);
}

}  // namespace

Response error_response(unsigned status, std::string_view message) {
    const nlohmann::json body{{"error", message}};
    return {status,
            {{"Content-Type", "application/json"}},
            body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)};
}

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

std::string last_words(const Response& response) {
    return head_of(response, length_header(response.body.size()), false) + response.body;
}

bool Reply::send(Response response) const {
    if (response.status == 204 || response.status == 304) {
        channel.write(head_of(response, "", keeps_alive), patience);
        return keeps_alive;
    }
    if (response.stream) return send_stream(response);
    const Range range =
        response.file ? choose_range(value_of(request.headers, "RANGE"), response) : Range{0, response.body.size()};
    const std::string head = head_of(response, length_header(range.size), keeps_alive);
    if (request.method == "HEAD") {
        channel.write(head, patience);
    } else if (response.file) {
        channel.write(head, patience);
        read_file_range(response.file.get(), range.first, range.size, [&](std::string_view piece) {
            channel.write(piece, patience);
            return true;
        });
    } else {
        const std::string_view body = response.body;
        const std::string_view start = body.substr(0, piece_size);
        channel.write(head + std::string(start), patience);
        channel.write(body.substr(start.size()), patience);
    }
    return keeps_alive;
}

bool Reply::send_stream(const Response& response) const {
    const bool is_chunked = !request.is_http_1_0;
    channel.write(head_of(response, is_chunked ? "Transfer-Encoding: chunked\r\n" : "", keeps_alive), patience);
    if (request.method == "HEAD") return keeps_alive;
    bool is_whole = true;
    response.stream([&](std::string_view piece) {
        try {
            is_whole = is_whole && !stop.is_raised() && !(piece.empty() && channel.has_peer_left());
            if (is_whole && !piece.empty())
                channel.write(is_chunked ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece) : piece, patience);
        } catch (const Broken&) {
            is_whole = false;
        }
        return is_whole;
    });
    // Without the last chunk, the client cannot take a part for the whole.
    if (is_whole && is_chunked) channel.write("0\r\n\r\n", patience);
    return is_whole && keeps_alive;
}

}  // namespace ciorch::net
