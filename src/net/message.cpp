#include "message.hpp"

#include <algorithm>
#include <cctype>
#include <limits>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <unistd.h>

namespace ciorch::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;

constexpr std::uint32_t largest_head = 32768;

struct Parsed {
    Head head;
    /// The body in what was parsed last, which points into the reader's buffer.
    std::string_view piece;
};

template <bool IsRequest>
class BeastParser : public http::basic_parser<IsRequest> {
public:
    explicit BeastParser(Parsed& parsed) : parsed_(parsed) {
        this->header_limit(largest_head);
        this->body_limit(std::numeric_limits<std::uint64_t>::max());
    }

private:
    using Text = boost::beast::string_view;
    using Length = boost::optional<std::uint64_t>;

    void on_request_impl(http::verb, Text method, Text target, int version, error_code&) override {
        parsed_.head = {.method = method, .target = target, .is_http_1_0 = version == 10};
    }
    void on_response_impl(int status, Text, int, error_code&) override { parsed_.head.status = status; }
    void on_field_impl(http::field field, Text name, Text value, error_code&) override {
        if (this->is_header_done()) return;  // a trailer
        const auto [entry, is_new] = parsed_.head.headers.emplace(fold_case(name), value);
        if (!is_new) entry->second.append(field == http::field::cookie ? "; " : ", ").append(value);
    }
    void on_header_impl(error_code& problem) override {
        // A proxy in front might see the message end elsewhere.
        if (IsRequest && parsed_.head.headers.contains("TRANSFER-ENCODING") && !this->chunked())
            problem = http::error::bad_transfer_encoding;
        parsed_.head.keeps_alive = this->keep_alive();
    }
    std::size_t on_body_impl(Text body, error_code&) override {
        parsed_.piece = body;
        return body.size();
    }
    std::size_t on_chunk_body_impl(std::uint64_t, Text body, error_code& problem) override {
        return on_body_impl(body, problem);
    }
    void on_body_init_impl(const Length&, error_code&) override {}
    void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
    void on_finish_impl(error_code&) override {}

    Parsed& parsed_;
};

}  // namespace

class MessageReader::Parser : public Parsed {
public:
    explicit Parser(Kind kind) : is_request_(kind == Kind::request) { answer_.skip(kind == Kind::answer_without_body); }

    auto visit(const auto& action) { return is_request_ ? action(request_) : action(answer_); }
    bool has_head() const { return request_.is_header_done() || answer_.is_header_done(); }
    bool is_done() const { return request_.is_done() || answer_.is_done(); }

    std::size_t head_size = 0;

private:
    bool is_request_;
    BeastParser<true> request_{*this};
    BeastParser<false> answer_{*this};
};

MessageReader::MessageReader(Channel& channel) : channel_(channel), buffer_(first_piece_size, '\0') {}
MessageReader::~MessageReader() = default;

void MessageReader::expect(Kind kind) {
    parser_ = std::make_unique<Parser>(kind);
}

const Head& MessageReader::head() const {
    return parser_->head;
}

bool MessageReader::has_begun() const {
    return parser_->head_size > 0 || start_ < end_;
}

bool MessageReader::is_done() const {
    return parser_->is_done();
}

bool MessageReader::parse() {
    parser_->piece = {};
    if (start_ == end_) return false;
    const bool is_in_head = !parser_->has_head();
    error_code problem;
    const boost::asio::const_buffer bytes(buffer_.data() + start_, end_ - start_);
    const std::size_t count = parser_->visit([&](auto& parser) { return parser.put(bytes, problem); });
    start_ += count;
    if (is_in_head) parser_->head_size += count;
    // Beast's own limit starts anew with each call, and does not cover the lines around chunks.
    const std::size_t held = problem == http::error::need_more ? end_ - start_ : 0;
    if (problem == http::error::header_limit || held + (is_in_head ? parser_->head_size : 0) > largest_head)
        throw Broken(Broken::Cause::oversized, "its headers are larger than " + format_size(largest_head));
    if (problem && problem != http::error::need_more)
        throw Broken(Broken::Cause::malformed, "it is not valid HTTP: " + problem.message());
    return !problem;
}

bool MessageReader::fill() {
    if (end_ == buffer_.size()) buffer_.resize(std::min(4 * end_, piece_size));
    std::char_traits<char>::move(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
    const auto count = channel_.try_read(std::span(buffer_).subspan(end_));
    if (!count) return false;
    end_ += *count;
    if (*count > 0) return true;
    error_code problem;
    if (parser_->has_head()) parser_->visit([&](auto& parser) { parser.put_eof(problem); });
    if (!is_done())
        throw Broken(Broken::Cause::lost,
                     has_begun() ? "the connection was closed halfway" : "the connection was closed");
    return true;
}

bool MessageReader::try_head() {
    while (!parser_->has_head()) {
        if (!parse() && !fill()) return false;
    }
    return true;
}

void MessageReader::read_body(const Consumer& consume, Duration patience) {
    while (!is_done()) {
        if (!parse() && !fill()) channel_.wait(true, false, deadline_in(patience));
        if (!parser_->piece.empty()) consume(parser_->piece);
    }
}

void MessageReader::skip_buffered_body() {
    while (!is_done() && parse()) {
    }
}

bool is_token(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("!#$%&'*+-.^_`|~").contains(c);
    });
}

bool is_framing_header(std::string_view name) {
    return contains({"CONNECTION", "CONTENT-LENGTH", "TRANSFER-ENCODING"}, fold_case(name));
}

std::string status_line(unsigned status) {
    return fmt::format("HTTP/1.1 {} {}\r\n", status, std::string(http::obsolete_reason(http::int_to_status(status))));
}

bool read_file_range(int file, std::uint64_t first, std::uint64_t size,
                     const std::function<bool(std::string_view)>& consume) {
    std::string piece(std::min<std::uint64_t>(size, piece_size), '\0');
    while (size > 0) {
        const auto count =
            pread(file, piece.data(), std::min<std::uint64_t>(size, piece.size()), static_cast<off_t>(first));
        if (count <= 0) throw Error("cannot read the file to send: {}", count < 0 ? os::last_error() : "it has shrunk");
        if (!consume({piece.data(), static_cast<std::size_t>(count)})) return false;
        first += count;
        size -= count;
    }
    return true;
}

}  // namespace ciorch::net
