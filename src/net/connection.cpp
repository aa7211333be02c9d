#include "connection.hpp"

#include <array>

#include "message.hpp"
#include "reply.hpp"

namespace ciorch::net {
namespace {

constexpr std::size_t most_dropped = std::size_t{16} << 20U;

Request describe(const Head& head) {
    const std::string_view target = head.target;
    const std::string_view path = target.substr(0, target.find('?'));
    Request request{
        .method = head.method, .path = percent_decode(path), .headers = head.headers, .raw_path = std::string(path)};
    for (const auto& pair :
         split(replace_all(target.substr(std::min(path.size() + 1, target.size())), "+", " "), '&')) {
        if (pair.empty()) continue;
        const auto equals = std::min(pair.find('='), pair.size());
        request.query[percent_decode(pair.substr(0, equals))] =
            percent_decode(pair.substr(std::min(equals + 1, pair.size())));
    }
    return request;
}

Refusal refusal_for(const Broken& problem) {
    unsigned status = 400;
    if (problem.cause == Broken::Cause::late) status = 408;
    if (problem.cause == Broken::Cause::oversized) status = 431;
    return Refusal(status, "cannot read the request: {}", problem.what());
}

class Connection {
public:
    Connection(std::shared_ptr<Channel> channel, const ServerOptions& options, const Handler& handler, const Flag& stop,
               Switchboard& switchboard)
        : channel_(std::move(channel)),
          reader_(*channel_),
          options_(options),
          handler_(handler),
          stop_(stop),
          switchboard_(switchboard) {}

    void run() {
        for (bool is_first = true; await_head(is_first) && exchange();) is_first = false;
        if (is_upgraded_) return;
        channel_->end_writing();
        if (!may_be_sending_) return;
        const Deadline deadline = deadline_in(linger_time);
        for (std::size_t dropped = 0; dropped < most_dropped && Clock::now() < deadline;) {
            const auto count = channel_->discard();
            if (count == 0U) return;
            if (!count) channel_->wait(true, false, deadline);
            dropped += count.value_or(0);
        }
    }

private:
    bool await_head(bool is_first) {
        reader_.expect(MessageReader::Kind::request);
        may_be_sending_ = false;
        bool is_idle = !is_first;
        Deadline deadline = deadline_in(is_idle ? options_.idle_time : options_.header_time);
        try {
            while (!reader_.try_head()) {
                if (is_idle && reader_.has_begun()) {
                    is_idle = false;
                    deadline = deadline_in(options_.header_time);
                }
                std::array requests{channel_->request(true, false), stop_.request()};
                if (!poll_until(requests, deadline)) throw Broken(Broken::Cause::late, "timed out");
                if (requests[1].revents != 0) return false;
            }
            return true;
        } catch (const Broken& problem) {
            if (!reader_.has_begun()) return false;
            const Refusal refusal = refusal_for(problem);
            channel_->write(last_words(error_response(refusal.status, refusal.what())), linger_time);
            may_be_sending_ = true;
            return false;
        }
    }

    /// False when the connection is to be closed.
    bool exchange() {
        const Head& head = reader_.head();
        owes_continue_ = !head.is_http_1_0 && equals_ignoring_case(value_of(head.headers, "EXPECT"), "100-continue");
        Request request = describe(head);
        request.read_body = [this](const MessageReader::Consumer& consume) { read_body(consume); };
        Response response = response_to(request);
        settle_body();
        if (response.upgrade) {
            auto refusal = upgrade(response);
            if (!refusal) return false;
            response = std::move(*refusal);
        }
        may_be_sending_ = !reader_.is_done() || !reader_.surplus().empty();
        const bool keeps_alive = head.keeps_alive && !head.is_http_1_0 && reader_.is_done() && !stop_.is_raised();
        return Reply{*channel_, head, keeps_alive, options_.idle_time, stop_}.send(std::move(response));
    }

    Response response_to(const Request& request) {
        try {
            if (!request.raw_path.starts_with('/')) throw Refusal(400, "the path of a request must start with '/'");
            return sanitized(handler_(request));
        } catch (const Refusal& refusal) {
            return error_response(refusal.status, refusal.what());
        } catch (const std::exception& error) {
            return error_response(500, error.what());
        } catch (...) {
            return error_response(500, "the request failed for an unknown reason");
        }
    }

    void read_body(const MessageReader::Consumer& consume) {
        if (body_failure_) throw Refusal(*body_failure_);
        try {
            if (std::exchange(owes_continue_, false)) channel_->write(status_line(100) + "\r\n", options_.idle_time);
            reader_.read_body(consume, options_.idle_time);
        } catch (const Broken& problem) {
            body_failure_ = refusal_for(problem);
            throw Refusal(*body_failure_);
        }
    }

    /// Deals with what the handler has left of the body. While any remains, the connection ends with the answer.
    void settle_body() {
        const bool is_held_back = std::exchange(owes_continue_, false);
        if (body_failure_) return;
        try {
            reader_.skip_buffered_body();
            if (options_.reads_whole_bodies && !is_held_back)
                reader_.read_body([](std::string_view) {}, options_.idle_time);
        } catch (const Broken& problem) {
            body_failure_ = refusal_for(problem);
        }
    }

    /// Gives the refusal, or nothing when the switchboard has the connection.
    std::optional<Response> upgrade(const Response& response) {
        if (!equals_ignoring_case(value_of(reader_.head().headers, "UPGRADE"), "websocket")) {
            Response refusal =
                error_response(426, "this path is for a WebSocket; a proxy must pass on the Upgrade header");
            refusal.headers["Upgrade"] = "websocket";
            return refusal;
        }
        if (!reader_.is_done()) return error_response(400, "a request for a WebSocket cannot have a body");
        std::shared_ptr<SocketPump> socket;
        try {
            auto framing = std::make_unique<Framing>();
            StringMap headers = response.headers;
            headers.emplace("Server", "ciorch");
            if (const auto accepted = framing->accept(reader_.head(), headers); !accepted)
                return error_response(400, accepted.error());
            const std::string answer = std::exchange(framing->output(), {});
            framing->feed(reader_.surplus());
            socket = std::make_shared<SocketPump>(channel_, std::move(framing), options_.socket_silence);
            channel_->write(answer, options_.idle_time);
            switchboard_.add(socket, response.upgrade(socket));
        } catch (const std::exception& error) {
            if (!socket) return error_response(503, error.what());
            channel_->cut();
        }
        is_upgraded_ = true;
        return std::nullopt;
    }

    std::shared_ptr<Channel> channel_;
    MessageReader reader_;
    const ServerOptions& options_;
    const Handler& handler_;
    const Flag& stop_;
    Switchboard& switchboard_;
    bool is_upgraded_ = false;
    bool owes_continue_ = false;
    bool may_be_sending_ = false;
    std::optional<Refusal> body_failure_;
};

}  // namespace

void answer_requests(const std::shared_ptr<Channel>& channel, const ServerOptions& options, const Handler& handler,
                     const Flag& stop, Switchboard& switchboard) noexcept {
    try {
        Connection(channel, options, handler, stop, switchboard).run();
    } catch (...) {
        channel->cut();  // the answer is broken off, and there is nobody else to tell
    }
}

}  // namespace ciorch::net
