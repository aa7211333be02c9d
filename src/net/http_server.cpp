#include <limits>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <unistd.h>

#include "ciorch/net/http.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;

constexpr std::size_t piece_size = 65536;

struct Range {
    std::uint64_t first = 0;
    std::uint64_t size = 0;
};

/// Narrows the response to what a `bytes=FIRST-[LAST]` header asks for.
Range choose_range(const Request& request, Response& response) {
    const std::uint64_t total = os::size_of(response.file.get());
    const std::string header = value_of(request.headers, "RANGE");
    const Strings ends = split(header.substr(header.find('=') + 1), '-');
    const auto first = parse_count(ends.front());
    if (ends.size() != 2 || !first) return {0, total};
    const std::uint64_t last = std::min(parse_count(ends[1]).value_or(total), total - 1);
    if (*first >= total || last < *first) {
        response.status = 416;
        return {};
    }
    response.status = 206;
    response.headers["Content-Range"] = fmt::format("bytes {}-{}/{}", *first, last, total);
    return {*first, last - *first + 1};
}

class Connection {
public:
    Connection(tcp::socket socket, const Handler& handler) : socket_(std::move(socket)), handler_(handler) {
        buffer_.reserve(piece_size);
    }

    /// False when the connection is to be closed.
    bool exchange() {
        http::request_parser<http::buffer_body> parser;
        parser.body_limit(std::numeric_limits<std::uint64_t>::max());
        boost::system::error_code problem;
        http::read_header(socket_, buffer_, parser, problem);
        if (problem) return false;
        const Request request = describe(parser);
        Response response;
        try {
            response = handler_(request);
        } catch (const std::exception& error) {
            response = {.status = 500, .body = error.what()};
        }
        // A client that is still sending would see a broken connection in place of the answer.
        request.read_body([](std::string_view) {});
        return respond(request, response) && parser.keep_alive();
    }

private:
    Request describe(http::request_parser<http::buffer_body>& parser) {
        const std::string_view target = parser.get().target();
        const auto question = std::min(target.find('?'), target.size());
        Request request{parser.get().method_string(), percent_decode(target.substr(0, question))};
        for (const auto& pair : split(target.substr(std::min(question + 1, target.size())), '&')) {
            const auto equals = pair.find('=');
            if (equals != std::string::npos)
                request.query[percent_decode(pair.substr(0, equals))] = percent_decode(pair.substr(equals + 1));
        }
        for (const auto& field : parser.get()) request.headers[fold_case(field.name_string())] = field.value();
        if (request.headers.contains("EXPECT")) send("HTTP/1.1 100 Continue\r\n\r\n");
        request.read_body = [this, &parser](const std::function<void(std::string_view)>& consume) {
            while (!parser.is_done()) {
                auto& body = parser.get().body();
                body.data = piece_.data();
                body.size = piece_.size();
                boost::system::error_code problem;
                http::read(socket_, buffer_, parser, problem);
                if (problem && problem != http::error::need_buffer)
                    throw Error("the request broke off: {}", problem.message());
                consume({piece_.data(), piece_.size() - body.size});
            }
        };
        return request;
    }

    bool send(std::string_view bytes) { return os::write_all(socket_.native_handle(), bytes, "a response"); }

    bool respond(const Request& request, Response& response) {
        Range range = response.file ? choose_range(request, response) : Range{0, response.body.size()};
        std::string head =
            fmt::format("HTTP/1.1 {} {}\r\nContent-Length: {}\r\n", response.status,
                        std::string(http::obsolete_reason(http::int_to_status(response.status))), range.size);
        for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, printable(value));
        head += "\r\n";
        if (request.method == "HEAD") return send(head);
        if (!response.file) return send(head + response.body);
        if (!send(head)) return false;
        while (range.size > 0) {
            const auto count =
                pread(response.file.get(), piece_.data(), std::min<std::uint64_t>(range.size, piece_.size()),
                      static_cast<off_t>(range.first));
            if (count <= 0 || !send({piece_.data(), static_cast<std::size_t>(count)})) return false;
            range.first += count;
            range.size -= count;
        }
        return true;
    }

    tcp::socket socket_;
    const Handler& handler_;
    boost::beast::flat_buffer buffer_;
    std::string piece_ = std::string(piece_size, '\0');
};

}  // namespace

std::string Request::text(std::size_t limit) const {
    std::string body;
    read_body([&](std::string_view piece) {
        if (body.size() + piece.size() > limit)
            throw Error("the request is larger than the limit of {}", format_size(limit));
        body += piece;
    });
    return body;
}

Listener listen_on_loopback() {
    os::Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    tcp::endpoint endpoint(asio::ip::address_v4::loopback(), 0);
    auto size = static_cast<socklen_t>(endpoint.size());
    if (!socket || bind(socket.get(), endpoint.data(), size) != 0 || listen(socket.get(), SOMAXCONN) != 0 ||
        getsockname(socket.get(), endpoint.data(), &size) != 0) {
        throw Error("cannot listen on 127.0.0.1: {}", os::last_error());
    }
    return {std::move(socket), endpoint.port()};
}

void serve(const Listener& listener, const Handler& handler) {
    asio::io_context context;
    tcp::acceptor acceptor(context, tcp::v4(), listener.socket.get());
    while (true) {
        std::thread([socket = acceptor.accept(), &handler]() mutable {
            try {
                socket.set_option(tcp::no_delay(true));
                Connection connection(std::move(socket), handler);
                while (connection.exchange()) {
                }
            } catch (const std::exception&) {
                return;  // the client is gone, and there is nobody else to tell
            }
        }).detach();
    }
}

}  // namespace ciorch::net
