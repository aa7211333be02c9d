// g++ 12 miscompiles a capturing lambda, an aggregate temporary or a `?:` inside an awaited call, so each of those is a
// named local here.

#include "connection.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/read.hpp>

#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/file_parts.hpp"

#include "../headers.hpp"
#include "../web_socket/socket_session.hpp"
#include "response_head.hpp"

namespace ciorch::net {
namespace {

namespace http = boost::beast::http;
using asio::awaitable;
using asio::use_awaitable;
using Context = std::shared_ptr<asio::io_context>;

constexpr std::uint32_t largest_head = 32768;
constexpr std::size_t largest_read = 65536;
/// Of a body or a file, for each turn on another thread.
constexpr std::size_t piece_size = 262144;
/// A body's pieces start this small and double, so that a head alone reserves little memory.
constexpr std::size_t first_piece_size = 16384;
/// Closing while a client still sends would reset the connection before it has read the answer, so this much is
/// dropped first.
constexpr Duration linger_time = std::chrono::seconds(2);
constexpr std::size_t most_dropped = std::size_t{16} << 20U;
/// Of a stream that is woken, so that the changes of a busy server come in batches.
constexpr Duration shortest_pause{20};

Refusal refusal_for(error_code problem) {
    if (problem == asio::error::timed_out) return Refusal(408, "cannot read the request: timed out");
    if (problem == http::error::header_limit || problem == http::error::buffer_overflow)
        return Refusal(431, "cannot read the request: its headers are larger than {}", format_size(largest_head));
    return Refusal(400, "cannot read the request: {}", problem.message());
}

/// Runs `work` there, and then `next` on the context's thread.
void run_then(os::Executor& executor, const Context& context, std::function<void()> work, std::function<void()> next) {
    executor.post([context, work = std::move(work), next = std::move(next)]() mutable {
        std::exchange(work, nullptr)();
        asio::post(*context, std::exchange(next, nullptr));
    });
}

class HttpConnection final : public Connection, public std::enable_shared_from_this<HttpConnection> {
public:
    HttpConnection(Context context, std::unique_ptr<Transport> transport, const Service& service,
                   std::shared_ptr<void> slot, std::shared_ptr<void> presence)
        : presence_(std::move(presence)),
          slot_(std::move(slot)),
          context_(std::move(context)),
          transport_(std::move(transport)),
          service_(service) {}

    /// An exception breaks the connection off, and there is nobody else to tell.
    static awaitable<void> run(std::shared_ptr<HttpConnection> self) {
        for (bool goes_on = true; goes_on; self->is_first_ = false) goes_on = co_await self->exchange();
        if (self->transport_) co_await self->linger();
    }

    void stop() override {
        is_stopping_ = true;
        if (const auto socket = socket_.lock()) socket->close("the server is ending");
        if (is_idle_ || is_pausing_) abort();
    }

    void abort() override {
        if (transport_) transport_->close();
    }

private:
    const ServerOptions& options() const { return service_.options; }

    /// False when the connection is to be closed.
    awaitable<bool> exchange() {
        executor_ = &service_.executor;
        request_ = {};
        is_body_broken_ = false;
        piece_limit_ = first_piece_size;
        Response response;
        try {
            const bool has_request = co_await read_head();
            if (!has_request) co_return false;
            response = co_await respond();
        } catch (const std::exception& error) {
            response = error_response(error);
            if (!slot_) response.headers["Retry-After"] = "1";
        }
        if (response.upgrade && !is_stopping_) {
            upgrade(std::move(response));
            co_return false;
        }
        co_await skip_body();
        const bool keeps_alive = slot_ && !is_stopping_ && !is_body_broken_ && parser_->is_done() &&
                                 parser_->keep_alive() && parser_->get().version() == 11;
        const bool is_whole = co_await send(response, keeps_alive);
        co_return is_whole&& keeps_alive && !is_stopping_;
    }

    /// Counts the head's bytes itself, since Beast's limit starts anew with each piece that it is given.
    awaitable<error_code> parse_head() {
        error_code problem;
        for (std::size_t size = 0; !problem;) {
            const std::size_t used = parser_->put(buffer_.data(), problem);
            buffer_.consume(used);
            size += used;
            if (problem == http::error::need_more && size + buffer_.size() > largest_head)
                problem = http::error::header_limit;
            if (problem != http::error::need_more) break;
            const asio::mutable_buffer room = buffer_.prepare(4096);
            buffer_.commit(co_await transport_->async_read_some(room, asio::redirect_error(use_awaitable, problem)));
        }
        co_return problem;
    }

    /// False when the client has left, or sent nothing in time. Throws Refusal.
    awaitable<bool> read_head() {
        parser_.emplace();
        parser_->header_limit(largest_head);
        parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
        owes_continue_ = false;
        error_code problem;
        transport_->expires_after(is_first_ ? options().header_time : options().idle_time);
        is_idle_ = true;
        if (buffer_.size() == 0) {
            buffer_.shrink_to_fit();  // thousands of connections may be idle
            const asio::mutable_buffer room = buffer_.prepare(1024);
            buffer_.commit(co_await transport_->async_read_some(room, asio::redirect_error(use_awaitable, problem)));
            if (problem) co_return false;
        }
        if (!is_first_) transport_->expires_after(options().header_time);
        problem = co_await parse_head();
        is_idle_ = false;
        const auto& head = parser_->get();
        // A proxy in front might see the message end elsewhere.
        if (!problem && head.count("Transfer-Encoding") > 0 && !parser_->chunked())
            problem = http::error::bad_transfer_encoding;
        is_body_broken_ = problem.failed();
        if (problem) throw refusal_for(problem);
        owes_continue_ = head.version() == 11 && equals_ignoring_case(head["Expect"], "100-continue");
        if (!slot_) throw Refusal(503, "the server has too many connections");
        request_ = Request::to(head.method_string(), head.target());
        for (const auto& field : head) add_header(request_.headers, field.name_string(), field.value());
        co_return true;
    }

    /// Runs it on the current executor, and passes on its exception.
    awaitable<void> run_elsewhere(const std::function<void()>& work) {
        std::exception_ptr failure;
        const std::function<void()> guarded = [&] {
            try {
                work();
            } catch (...) {
                failure = std::current_exception();
            }
        };
        const auto start = [&](auto resume) {
            const auto shared = std::make_shared<decltype(resume)>(std::move(resume));
            run_then(*executor_, context_, std::cref(guarded), [shared] { (*shared)(); });
        };
        co_await asio::async_initiate<const asio::use_awaitable_t<>&, void()>(start, use_awaitable);
        if (failure) std::rethrow_exception(failure);
    }

    awaitable<Response> respond() {
        Response response{.then = [this] { return service_.handler(request_); }};
        while (response.then) {
            const Response step = std::exchange(response, {});
            std::string last_piece;
            if (step.consume) last_piece = co_await read_body(step.consume);
            const Duration deadline = os::monotonic_now() + options().queue_time;
            const std::function<void()> work = [&] {
                // Only a read is turned away. A forge does not send a webhook again.
                if (request_.method == "GET" && os::monotonic_now() > deadline)
                    throw Refusal(503, "the server is too busy; try again later");
                if (!last_piece.empty()) step.consume(last_piece);
                response = step.then();
            };
            co_await run_elsewhere(work);
            if (response.executor != nullptr) executor_ = response.executor;
        }
        if (response.upgrade && !equals_ignoring_case(value_of(request_.headers, "UPGRADE"), "websocket")) {
            response =
                error_response(Refusal(426, "this path is for a WebSocket; a proxy must pass on the Upgrade header"));
            response.headers["Upgrade"] = "websocket";
        }
        if (response.upgrade && !parser_->is_done()) throw Refusal(400, "a request for a WebSocket cannot have a body");
        co_return sanitized(std::move(response));
    }

    /// Throws Refusal.
    awaitable<std::string> read_piece() {
        const auto declared = parser_->content_length_remaining();
        std::string piece(std::min<std::uint64_t>(declared.value_or(largest_read), piece_limit_), '\0');
        piece_limit_ = std::min(2 * piece_limit_, piece_size);
        buffer_.reserve(std::min(piece.size(), largest_read));
        auto& body = parser_->get().body();
        body.data = piece.data();
        body.size = piece.size();
        // A chunk is handed on as it comes, since the client may wait for a refusal.
        while (!parser_->is_done() && body.size > 0 && (declared || body.size == piece.size())) {
            error_code problem;
            transport_->expires_after(options().idle_time);
            co_await http::async_read_some(*transport_, buffer_, *parser_,
                                           asio::redirect_error(use_awaitable, problem));
            is_body_broken_ = problem && problem != http::error::need_buffer;
            if (is_body_broken_) throw refusal_for(problem);
        }
        piece.resize(piece.size() - body.size);
        co_return piece;
    }

    /// Returns the last piece, which it has not handed on.
    awaitable<std::string> read_body(const std::function<void(std::string_view)>& consume) {
        if (std::exchange(owes_continue_, false)) co_await write("HTTP/1.1 100 Continue\r\n\r\n");
        std::string piece;
        const std::function<void()> work = [&] { consume(piece); };
        while (!parser_->is_done()) {
            piece = co_await read_piece();
            if (!parser_->is_done()) co_await run_elsewhere(work);
        }
        co_return piece;
    }

    /// While any of the body remains, the connection ends with the answer.
    awaitable<void> skip_body() {
        if (is_body_broken_ || owes_continue_) co_return;
        const bool has_come = parser_->content_length_remaining().value_or(UINT64_MAX) <= buffer_.size();
        try {
            while (!parser_->is_done() && (has_come || options().reads_whole_bodies)) co_await read_piece();
        } catch (const Refusal&) {
            co_return;
        }
    }

    awaitable<void> write(std::string_view bytes) {
        while (!bytes.empty()) {
            transport_->expires_after(options().idle_time);
            const asio::const_buffer rest = asio::buffer(bytes);
            bytes.remove_prefix(co_await transport_->async_write_some(rest, use_awaitable));
        }
    }

    /// False when the body was broken off.
    awaitable<bool> send(Response& response, bool keeps_alive) {
        const bool has_no_body = response.status == 204 || response.status == 304;
        const bool is_chunked = response.stream && parser_->get().version() == 11;
        ByteRange range{0, response.body.size()};
        if (response.file) range = choose_range(value_of(request_.headers, "RANGE"), response);
        std::string framing = is_chunked ? "Transfer-Encoding: chunked\r\n" : "";
        if (!response.stream) framing = fmt::format("Content-Length: {}\r\n", range.size);
        std::string bytes = head_of(response, has_no_body ? "" : framing, keeps_alive);
        const bool sends_body = !has_no_body && request_.method != "HEAD";
        if (sends_body && !response.stream && !response.file) bytes += std::exchange(response.body, {});
        co_await write(bytes);
        if (sends_body && response.stream) co_return co_await send_stream(response, is_chunked);
        if (sends_body && response.file) co_await send_file(response.file.get(), range);
        co_return true;
    }

    awaitable<void> send_file(int file, ByteRange range) {
        std::string piece;
        const std::function<void()> read = [&] {
            piece = os::read_at(file, range.first, std::min<std::uint64_t>(range.size, piece_size));
            if (piece.empty()) throw Error("the file has shrunk");
        };
        while (range.size > 0) {
            co_await run_elsewhere(read);
            co_await write(piece);
            range = {range.first + piece.size(), range.size - piece.size()};
        }
    }

    awaitable<bool> send_stream(const Response& response, bool is_chunked) {
        const Wake wake = [weak = weak_from_this(), &context = *context_] {
            asio::post(context, [weak] {
                const auto self = weak.lock();
                if (self && !std::exchange(self->is_woken_, true) && self->is_pausing_)
                    self->transport_->expires_after(shortest_pause);
            });
        };
        for (Piece piece; !is_stopping_;) {
            const std::function<void()> work = [&] { piece = response.stream(wake); };
            is_woken_ = false;
            co_await run_elsewhere(work);
            std::string bytes = std::move(piece.text);
            if (is_chunked && !bytes.empty()) bytes = fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
            // Without the last chunk, the client cannot take a part for the whole.
            if (is_chunked && piece.is_last) bytes += "0\r\n\r\n";
            co_await write(bytes);
            if (piece.is_last) co_return true;
            if (piece.pause > Duration::zero() && !is_stopping_) {
                const bool is_still_there = co_await pause(piece.pause);
                if (!is_still_there) break;
            }
        }
        co_return false;
    }

    /// It reads meanwhile, to learn when the client leaves.
    awaitable<bool> pause(Duration time) {
        transport_->expires_after(is_woken_ ? shortest_pause : time);
        char byte = 0;
        const asio::mutable_buffer room(&byte, 1);
        error_code problem;
        is_pausing_ = true;
        co_await transport_->async_read_some(room, asio::redirect_error(use_awaitable, problem));
        is_pausing_ = false;
        co_return problem == asio::error::timed_out;
    }

    awaitable<void> linger() {
        transport_->end_writing();
        if (is_idle_ || (parser_->is_done() && buffer_.size() == 0)) co_return;
        transport_->expires_after(linger_time);
        std::string dropped(largest_read, '\0');
        const asio::mutable_buffer room = asio::buffer(dropped);
        for (std::size_t count = 0; count < most_dropped;)
            count += co_await transport_->async_read_some(room, use_awaitable);
    }

    void upgrade(Response response) {
        transport_->put_back({static_cast<const char*>(buffer_.data().data()), buffer_.size()});
        const auto socket = SocketSession::make(std::move(transport_), options().socket_silence);
        const http::request<http::empty_body> head(parser_->release().base());
        socket->accept(head, response.headers,
                       [self = shared_from_this(), socket, listen = response.upgrade](const std::string& problem) {
                           if (problem.empty()) self->listen_to(socket, listen);
                       });
        slot_.reset();
        buffer_ = boost::beast::flat_buffer();
    }

    void listen_to(const std::shared_ptr<SocketSession>& socket, const decltype(Response::upgrade)& listen) {
        const auto self = shared_from_this();
        const auto listener = std::make_shared<SocketListener>(listen(socket->sender()));
        socket_ = socket;
        const auto receive = [self, listener](std::string message, std::function<void()> resume) {
            const auto problem = std::make_shared<std::string>();
            const auto work = [listener, problem, bytes = std::make_shared<std::string>(std::move(message))] {
                try {
                    listener->received(std::move(*bytes));
                } catch (const std::exception& error) {
                    *problem = error.what();
                }
            };
            run_then(*self->executor_, self->context_, work, [self, problem, resume = std::move(resume)] {
                if (!problem->empty()) self->socket_.lock()->close(*problem);
                resume();
            });
        };
        const auto end = [self, listener](const std::string& why) {
            const auto work = [listener, why] {
                try {
                    std::exchange(*listener, {}).ended(why);
                } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
                }
            };
            run_then(*self->executor_, self->context_, work, [self] {});
        };
        socket->start({receive, end});
        if (is_stopping_) stop();
    }

    std::shared_ptr<void> presence_;
    std::shared_ptr<void> slot_;
    Context context_;
    /// Null once it is a WebSocket's.
    std::unique_ptr<Transport> transport_;
    std::weak_ptr<SocketSession> socket_;
    const Service& service_;
    boost::beast::flat_buffer buffer_{largest_read};
    std::optional<http::request_parser<http::buffer_body>> parser_;
    Request request_;
    /// That of the response's current step.
    os::Executor* executor_ = nullptr;
    bool is_first_ = true;
    bool is_idle_ = true;
    bool is_pausing_ = false;
    bool is_woken_ = false;
    bool is_stopping_ = false;
    bool owes_continue_ = false;
    std::size_t piece_limit_ = first_piece_size;
    bool is_body_broken_ = false;
};

}  // namespace

std::shared_ptr<Connection> Connection::start(std::shared_ptr<asio::io_context> context,
                                              std::unique_ptr<Transport> transport, const Service& service,
                                              std::shared_ptr<void> slot, std::shared_ptr<void> presence) {
    const auto executor = context->get_executor();
    auto connection = std::make_shared<HttpConnection>(std::move(context), std::move(transport), service,
                                                       std::move(slot), std::move(presence));
    asio::co_spawn(executor, HttpConnection::run(connection), asio::detached);
    return connection;
}

}  // namespace ciorch::net
