#include "ciorch/net/client.hpp"

#include <algorithm>
#include <array>

#include <sys/stat.h>

#include "dialer.hpp"
#include "message.hpp"
#include "socket_pump.hpp"

namespace ciorch::net {
namespace {

constexpr std::size_t largest_answer = std::size_t{256} << 20U;

/// The client's side of one connection. It throws Broken.
class Line {
public:
    Line(std::shared_ptr<Channel> opened, Duration patience)
        : channel(std::move(opened)), reader(*channel), patience_(patience) {}

    void begin(std::string_view method) {
        kind_ = method == "HEAD" ? MessageReader::Kind::answer_without_body : MessageReader::Kind::answer;
        reader.expect(kind_);
    }

    /// False when the rest is not wanted: the answer has come, or the server has stopped reading.
    bool send(std::string_view bytes) {
        while (!bytes.empty() && !is_cut_short_) {
            const auto count = try_send(bytes.substr(0, piece_size));
            if (!count) channel->wait(true, true, deadline_in(patience_));
            bytes.remove_prefix(count.value_or(0));
        }
        return !is_cut_short_;
    }

    Answer receive(const MessageReader::Consumer& consume) {
        for (const Deadline deadline = deadline_in(patience_); !has_answer();) channel->wait(true, false, deadline);
        Answer answer{reader.head().status, reader.head().headers};
        const MessageReader::Consumer collect = [&](std::string_view piece) {
            if (answer.body.size() + piece.size() > largest_answer)
                throw Broken(Broken::Cause::oversized, "it is larger than " + format_size(largest_answer));
            answer.body += piece;
        };
        reader.read_body(consume && answer.ok() ? consume : collect, patience_);
        return answer;
    }

    /// Between calls, anything from the server means that it has closed, or is about to.
    bool can_be_reused() const {
        std::array requests{channel->request(true, false)};
        return !is_cut_short_ && reader.head().keeps_alive && reader.surplus().empty() &&
               !poll_until(requests, Clock::now());
    }

    std::shared_ptr<Channel> channel;
    MessageReader reader;

private:
    std::optional<std::size_t> try_send(std::string_view bytes) {
        is_cut_short_ = has_answer();
        try {
            return is_cut_short_ ? 0 : channel->try_write(bytes);
        } catch (const Broken&) {
            is_cut_short_ = true;  // an answer may still wait to be read
            return 0;
        }
    }

    bool has_answer() {
        while (reader.try_head()) {
            if (reader.head().status >= 200 || reader.head().status == 101) return true;
            reader.expect(kind_);
        }
        return false;
    }

    Duration patience_;
    MessageReader::Kind kind_ = MessageReader::Kind::answer;
    bool is_cut_short_ = false;
};

std::uint64_t body_size(const Call& call) {
    if (call.file < 0) return call.body.size();
    struct stat status{};
    if (fstat(call.file, &status) != 0 || !S_ISREG(status.st_mode)) throw Error("only a regular file can be sent");
    return status.st_size;
}

bool is_repeatable(const Call& call) {
    return (call.method != "POST" && call.method != "PATCH") || call.headers.contains("Idempotency-Key");
}

}  // namespace

class Client::State {
public:
    explicit State(ClientOptions options) : options_(std::move(options)), dialer_(options_) {}

    Answer send(const Call& call, bool& has_gone_out) {
        const std::uint64_t size = body_size(call);
        const std::string start = start_of(call, size);
        const auto exchange = [&](std::unique_ptr<Line>& line) {
            has_gone_out = true;
            line->begin(call.method);
            if (line->send(start) && call.file < 0)
                line->send(std::string_view(call.body).substr(std::min(call.body.size(), piece_size)));
            if (call.file >= 0)
                read_file_range(call.file, 0, size, [&](std::string_view piece) { return line->send(piece); });
            Answer answer = line->receive(call.consume);
            kept_ = std::move(line);
            return answer;
        };
        if (auto line = std::move(kept_); line && line->can_be_reused()) {
            try {
                return exchange(line);
            } catch (const Broken& problem) {
                if (problem.cause != Broken::Cause::lost || line->reader.has_begun() || !is_repeatable(call)) throw;
            }
        }
        auto line = std::make_unique<Line>(dialer_.dial(), options_.patience);
        return exchange(line);
    }

    std::expected<std::shared_ptr<WebSocket>, Answer> open_socket(const std::string& target) {
        const std::string path = path_of(target);
        const StringMap headers = headers_with({});
        Line line(dialer_.dial(), options_.patience);
        auto framing = std::make_unique<Framing>();
        Answer answer;
        const auto opened = framing->offer(path, headers, [&](std::string_view request) {
            line.begin("GET");
            line.send(request);
            answer = line.receive({});
            return answer.headers;
        });
        if (answer.status != 101) return std::unexpected(std::move(answer));
        if (!opened) throw Broken(Broken::Cause::malformed, opened.error());
        framing->feed(line.reader.surplus());
        return std::make_shared<SocketPump>(line.channel, std::move(framing), options_.patience);
    }

    /// Leaves out the query, which may hold a secret.
    [[noreturn]] void fail(const std::string& target, const Broken& problem, bool has_gone_out = false) const {
        const std::string url =
            fmt::format("{}{}", without_trailing_slashes(options_.base_url), target.substr(0, target.find('?')));
        if (problem.cause == Broken::Cause::oversized)
            throw Error("cannot take the answer from {}: {}", url, problem.what());
        std::string message = fmt::format("no answer from {}: {}", url, problem.what());
        if (problem.cause == Broken::Cause::late) message += " after " + format_duration(options_.patience);
        if (has_gone_out) throw Unanswered("{}", message);
        throw Unreachable("{}", message);
    }

private:
    std::string path_of(const std::string& target) const {
        if (std::ranges::any_of(target, [](unsigned char c) { return c <= ' ' || c > '~'; }))
            throw Error("a request to {} has a path or query that is not encoded", options_.base_url);
        const std::string& prefix = dialer_.url().prefix;
        const bool is_joined =
            target.starts_with('/') || (!prefix.empty() && (target.empty() || target.starts_with('?')));
        return prefix + (is_joined ? "" : "/") + target;
    }

    StringMap headers_with(const StringMap& own) const {
        StringMap headers{{"Host", dialer_.url().authority}, {"User-Agent", "ciorch"}};
        for (const StringMap* layer : {&options_.headers, &own}) {
            for (const auto& header : *layer) {
                if (!is_token(header.first) ||
                    header.second.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
                    throw Error("the header '{}' for {} has a character that HTTP does not allow",
                                printable(header.first), options_.base_url);
                std::erase_if(headers,
                              [&](const auto& other) { return equals_ignoring_case(other.first, header.first); });
                if (!is_framing_header(header.first)) headers.insert(header);
            }
        }
        return headers;
    }

    /// The head, and the first piece of a body that is not a file.
    std::string start_of(const Call& call, std::uint64_t size) const {
        if (!is_token(call.method)) throw Error("'{}' is not a method of HTTP", printable(call.method));
        std::string start = fmt::format("{} {} HTTP/1.1\r\n", call.method, path_of(call.target));
        for (const auto& [name, value] : headers_with(call.headers)) start += fmt::format("{}: {}\r\n", name, value);
        if (size > 0 || contains({"POST", "PUT", "PATCH"}, call.method))
            start += fmt::format("Content-Length: {}\r\n", size);
        return start.append("\r\n").append(call.body, 0, call.file < 0 ? piece_size : 0);
    }

    ClientOptions options_;
    Dialer dialer_;
    std::unique_ptr<Line> kept_;
};

Client::Client(ClientOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Client::~Client() = default;

Answer Client::send(const Call& call) {
    bool has_gone_out = false;
    try {
        return state_->send(call, has_gone_out);
    } catch (const Broken& problem) {
        state_->fail(call.target, problem, has_gone_out);
    }
}

std::expected<std::shared_ptr<WebSocket>, Answer> Client::open_socket(const std::string& target) {
    try {
        return state_->open_socket(target);
    } catch (const Broken& problem) {
        state_->fail(target, problem);
    }
}

}  // namespace ciorch::net
