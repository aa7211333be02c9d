#include "framing.hpp"

#include <algorithm>

#include <boost/asio/io_context.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace ciorch::net {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace websocket = beast::websocket;

using Steps = std::vector<std::move_only_function<void()>>;

/// Leaves Beast's work for Wire::step(). An io_context for each stream would cost it three descriptors.
struct StepExecutor {
    /// Never run: it only holds the timer that Beast insists on. Threads may outlive the statics, so it is not ended.
    static asio::execution_context& query(asio::execution::context_t) {
        static auto& shared = *std::make_unique<asio::io_context>().release();
        return shared;
    }
    static constexpr asio::execution::blocking_t query(asio::execution::blocking_t) noexcept {
        return asio::execution::blocking_t::never;
    }
    void execute(auto work) const { steps->emplace_back(std::move(work)); }
    bool operator==(const StepExecutor&) const noexcept = default;

    Steps* steps;
};

/// The stream that Beast sees. A write is whole at once, so that a pong never waits behind a message, which would stop
/// reading, and could leave both sides waiting for each other.
class Wire {
public:
    using executor_type = StepExecutor;

    executor_type get_executor() noexcept { return {&steps_}; }

    std::size_t write_some(const auto& buffers) {
        for (const auto buffer : beast::buffers_range_ref(buffers))
            output.append(static_cast<const char*>(buffer.data()), buffer.size());
        return asio::buffer_size(buffers);
    }
    std::size_t write_some(const auto& buffers, beast::error_code& problem) {
        problem = {};
        return write_some(buffers);
    }
    void async_write_some(const auto& buffers, auto&& handler) {
        complete(std::forward<decltype(handler)>(handler), write_some(buffers));
    }

    std::size_t read_some(const auto& buffers) {
        const std::size_t count = asio::buffer_copy(buffers, asio::buffer(input_) + taken_);
        taken_ += count;
        if (!has_input()) {
            std::string().swap(input_);
            taken_ = 0;
        }
        return count;
    }
    /// Only a client's handshake reads so.
    std::size_t read_some(const auto& buffers, beast::error_code& problem) {
        if (!output.empty()) feed(answer_to(std::exchange(output, {})));
        problem = has_input() ? beast::error_code() : asio::error::eof;
        return read_some(buffers);
    }
    void async_read_some(const auto& buffers, auto&& handler) {
        reader_ = [this, buffers, next = std::forward<decltype(handler)>(handler)]() mutable {
            next(beast::error_code(), read_some(buffers));
        };
    }

    void complete(auto&& handler, auto... results) {
        steps_.emplace_back([next = std::forward<decltype(handler)>(handler), results...]() mutable {
            next(beast::error_code(), results...);
        });
    }
    void feed(std::string_view bytes) { input_.erase(0, std::exchange(taken_, 0)).append(bytes); }
    /// Completes the operations that can be. False when there are none.
    bool step() {
        if (reader_ && has_input()) steps_.push_back(std::exchange(reader_, nullptr));
        auto steps = std::exchange(steps_, {});
        for (auto& each : steps) each();
        return !steps.empty();
    }

    std::string output;
    std::function<std::string(std::string_view)> answer_to;

private:
    bool has_input() const { return taken_ < input_.size(); }

    std::string input_;
    std::size_t taken_ = 0;
    std::move_only_function<void()> reader_;
    Steps steps_;
};

/// Beast finds these two by their names. Closing the socket is the caller's job.
void beast_close_socket(Wire&) {}
void async_teardown(beast::role_type, Wire& wire, auto&& handler) {
    wire.complete(std::forward<decltype(handler)>(handler));
}

}  // namespace

struct Framing::State {
    State() {
        stream.binary(true);
        stream.auto_fragment(false);
        stream.read_message_max(largest_socket_message);
    }

    void add_headers(const StringMap& headers) {
        stream.set_option(websocket::stream_base::decorator([headers](auto& head) {
            for (const auto& [name, value] : headers) head.set(name, value);
        }));
    }

    /// The room grows with the message, so that an idle connection holds little.
    void read_piece() {
        is_reading = true;
        const std::size_t size = message.size();
        message.resize(size + std::clamp(size, first_piece_size, piece_size));
        stream.async_read_some(asio::buffer(message) + size, [this, size](beast::error_code problem,
                                                                          std::size_t count) {
            is_reading = false;
            message.resize(size + count);
            has_message = !problem && !is_closing && stream.is_message_done();
            if (!problem || is_closing) return;
            ending = problem == websocket::error::closed ? "the other side closed the connection" : problem.message();
        });
    }

    Wire wire;
    websocket::stream<Wire&, false> stream{wire};
    std::string message;
    bool has_message = false;
    bool is_reading = false;
    bool is_closing = false;
    std::optional<std::string> ending;
};

Framing::Framing() try : state_(std::make_unique<State>()) {
} catch (const boost::system::system_error& error) {
    throw Broken(Broken::Cause::lost, error.code().message());
}

Framing::~Framing() = default;

Result<void> Framing::accept(const Head& request, const StringMap& headers) {
    beast::http::request<beast::http::empty_body> upgrade;
    upgrade.method_string(request.method);
    upgrade.version(request.is_http_1_0 ? 10 : 11);
    for (const auto& [name, value] : request.headers) upgrade.set(name, value);
    state_->add_headers(headers);
    beast::error_code problem;
    state_->stream.accept(upgrade, problem);
    if (problem) return failed("{}", problem.message());
    return {};
}

Result<void> Framing::offer(const std::string& target, const StringMap& headers,
                            const std::function<StringMap(std::string_view)>& exchange) {
    state_->wire.answer_to = [&](std::string_view request) {
        const StringMap answered = exchange(request);
        std::string head = status_line(101);
        for (const char* name : {"CONNECTION", "UPGRADE", "SEC-WEBSOCKET-ACCEPT"})
            head += fmt::format("{}: {}\r\n", name, value_of(answered, name));
        return head + "\r\n";
    };
    state_->add_headers(headers);
    beast::error_code problem;
    state_->stream.handshake(value_of(headers, "Host"), target, problem);
    state_->wire.answer_to = nullptr;
    if (problem) return failed("{}", problem.message());
    return {};
}

void Framing::feed(std::string_view bytes) {
    state_->wire.feed(bytes);
}

std::optional<std::string> Framing::next_message() {
    State& state = *state_;
    while (!state.has_message && !state.ending) {
        if (!state.is_reading && !state.is_closing) state.read_piece();
        if (!state.wire.step()) break;
    }
    if (!std::exchange(state.has_message, false)) return std::nullopt;
    return std::exchange(state.message, {});
}

const std::optional<std::string>& Framing::ending() const {
    return state_->ending;
}

void Framing::write(std::string_view message) {
    beast::error_code ignored;  // it fails only after the ending
    state_->stream.write(asio::const_buffer(message.data(), message.size()), ignored);
}

void Framing::ping() {
    beast::error_code ignored;
    state_->stream.ping({}, ignored);
}

void Framing::close() {
    state_->is_closing = true;
    state_->stream.async_close(websocket::close_code::normal,
                               [this](beast::error_code) { state_->ending = "the connection was closed"; });
}

std::string& Framing::output() {
    return state_->wire.output;
}

}  // namespace ciorch::net
