#include "ciorch/net/http.hpp"

#include <boost/url.hpp>

#include "ciorch/base/json.hpp"

namespace ciorch::net {
namespace {

void check_size(std::uint64_t size, std::uint64_t limit) {
    if (size > limit) throw Refusal(413, "the request is larger than the limit of {}", format_size(limit));
}

Response read_within(const Request& request, std::uint64_t limit, std::function<void(std::string_view)> consume,
                     std::function<Response()> then) {
    check_size(parse_count(value_of(request.headers, "CONTENT-LENGTH")).value_or(0), limit);
    return {.then = std::move(then),
            .consume = [limit, consume = std::move(consume), size = std::uint64_t{0}](std::string_view piece) mutable {
                check_size(size += piece.size(), limit);
                consume(piece);
            }};
}

}  // namespace

Request Request::to(std::string method, std::string_view target) {
    namespace urls = boost::urls;
    if (!target.starts_with('/')) throw Refusal(400, "the path of a request must start with '/'");
    // Browsers and curl leave some characters as they are that a URL may not hold, such as `|`, `[` and `{`.
    Strings between_escapes = split(target, '%');
    for (std::string& each : between_escapes) each = urls::encode(each, urls::pchars + "/?");
    const std::string encoded = "http://host" + join(between_escapes, "%");
    const auto url = urls::parse_uri(encoded);
    if (!url) throw Refusal(400, "the path or the query is not validly encoded");
    Request request{.method = std::move(method), .path = url->path(), .raw_path = std::string(url->encoded_path())};
    const urls::encoding_opts form(true);
    for (const urls::param_pct_view each : url->encoded_params()) {
        if (!each.key.empty()) request.query[each.key.decode(form)] = each.value.decode(form);
    }
    return request;
}

Response error_response(const std::exception& error) {
    unsigned status = dynamic_cast<const TemporaryError*>(&error) != nullptr ? 503 : 500;
    if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) status = refusal->status;
    return {status, {{"Content-Type", "application/json"}}, json::dump({{"error", error.what()}}) + "\n"};
}

Response read_text(const Request& request, std::uint64_t limit, std::function<Response(const std::string&)> respond) {
    const auto text = std::make_shared<std::string>();
    return read_within(
        request, limit, [text](std::string_view piece) { text->append(piece); },
        [text, respond = std::move(respond)] { return respond(*text); });
}

Response read_into(os::Fd file, const Request& request, std::uint64_t limit, std::function<Response(os::Fd)> respond) {
    const auto shared = std::make_shared<os::Fd>(std::move(file));
    return read_within(
        request, limit, [shared](std::string_view piece) { os::write_all(shared->get(), piece, "an upload"); },
        [shared, respond = std::move(respond)] { return respond(std::move(*shared)); });
}

Response refusing_failures(Response response, unsigned status) {
    if (!response.consume) return response;
    response.consume = [status, consume = std::move(response.consume)](std::string_view piece) {
        try {
            consume(piece);
        } catch (const TemporaryError& error) {
            throw Refusal(status, "{}", error.what());
        }
    };
    return response;
}

}  // namespace ciorch::net
