#include "transport.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <openssl/err.h>

namespace ciorch::net {
namespace {

class TlsTransport final : public Transport {
public:
    /// Its first read does the handshake.
    TlsTransport(asio::io_context& context, os::Fd socket, SSL_CTX& tls)
        : Transport(context, std::move(socket)), session_(SSL_new(&tls), SSL_free) {
        if (!session_ || SSL_set_fd(session_.get(), fd()) != 1) throw Error("cannot set up TLS: {}", take_tls_error());
        SSL_set_accept_state(session_.get());
    }

    void end_writing() override {
        if (SSL_is_init_finished(session_.get()) == 1) SSL_shutdown(session_.get());
        Transport::end_writing();
    }

private:
    Attempt try_read(std::span<char> buffer) override {
        ERR_clear_error();
        std::size_t count = 0;
        const int result = SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &count);
        return outcome(result, count);
    }

    Attempt try_write(std::string_view bytes) override {
        ERR_clear_error();
        std::size_t count = 0;
        const int result = SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &count);
        return outcome(result, count);
    }

    Attempt outcome(int result, std::size_t count) const {
        switch (SSL_get_error(session_.get(), result)) {
            case SSL_ERROR_NONE: return {count};
            case SSL_ERROR_WANT_READ: return {};
            case SSL_ERROR_WANT_WRITE: return {.awaits = Socket::wait_write};
            case SSL_ERROR_ZERO_RETURN: return {.failure = asio::error::eof};
            default: return {.failure = asio::error::connection_reset};
        }
    }

    std::unique_ptr<SSL, decltype(&SSL_free)> session_;
};

}  // namespace

Transport::Transport(asio::io_context& context, os::Fd socket)
    : executor_(context.get_executor()),
      socket_(context, asio::generic::stream_protocol(AF_UNSPEC, 0), static_cast<NativeSocket>(socket.release())),
      timer_(context, asio::steady_timer::time_point::max()) {
    socket_.non_blocking(true);
    error_code not_tcp;
    std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), not_tcp);
}

void Transport::expires_after(Duration time) {
    timer_.expires_after(std::min<Duration>(time, std::chrono::years(1)));
    timer_.async_wait([weak = std::weak_ptr(self_)](error_code problem) {
        const auto self = weak.lock();
        if (self && !problem) std::ignore = (*self)->socket_.cancel(problem);
    });
}

void Transport::end_writing() {
    error_code gone;
    std::ignore = socket_.shutdown(Socket::shutdown_send, gone);
}

void Transport::close() {
    error_code gone;
    // libcurl holds a copy of the descriptor.
    std::ignore = socket_.shutdown(Socket::shutdown_both, gone);
    std::ignore = socket_.close(gone);
}

Transport::Attempt Transport::try_read(std::span<char> buffer) {
    error_code failure;
    const std::size_t count = socket_.read_some(asio::buffer(buffer.data(), buffer.size()), failure);
    return failure == asio::error::would_block ? Attempt() : Attempt{count, failure};
}

Transport::Attempt Transport::try_write(std::string_view bytes) {
    error_code failure;
    const std::size_t count = socket_.write_some(asio::buffer(bytes), failure);
    return failure == asio::error::would_block ? Attempt{.awaits = Socket::wait_write} : Attempt{count, failure};
}

error_code Transport::state() const {
    if (!socket_.is_open()) return asio::error::connection_aborted;
    return timer_.expiry() <= asio::steady_timer::clock_type::now() ? asio::error::timed_out : error_code();
}

void Transport::complete(Completion done, const Attempt& attempt) {
    asio::post(executor_, [done = std::move(done), attempt]() mutable { done(attempt.failure, attempt.count); });
}

void Transport::read(std::span<char> buffer, Completion done) {
    Attempt attempt{.failure = state()};
    if (!attempt.failure && !buffer.empty()) {
        attempt = unread_.empty() ? try_read(buffer) : Attempt{unread_.copy(buffer.data(), buffer.size())};
        unread_.erase(0, attempt.count);
        bytes_read_ += attempt.count;
    }
    if (attempt.failure || attempt.count > 0 || buffer.empty()) {
        complete(std::move(done), attempt);
        return;
    }
    socket_.async_wait(attempt.awaits,
                       [this, buffer, done = std::move(done)](error_code) mutable { read(buffer, std::move(done)); });
}

void Transport::write(std::string bytes, Completion done) {
    Attempt attempt{.failure = state()};
    if (!attempt.failure && !bytes.empty()) {
        attempt = try_write(bytes);
        if (attempt.failure && ignores_write_failures_) attempt = {bytes.size()};
        bytes_written_ += attempt.count;
    }
    if (attempt.failure || attempt.count > 0 || bytes.empty()) {
        complete(std::move(done), attempt);
        return;
    }
    socket_.async_wait(attempt.awaits, [this, bytes = std::move(bytes), done = std::move(done)](error_code) mutable {
        write(std::move(bytes), std::move(done));
    });
}

std::unique_ptr<Transport> make_transport(asio::io_context& context, os::Fd socket, SSL_CTX* tls) {
    if (tls == nullptr) return std::make_unique<Transport>(context, std::move(socket));
    return std::make_unique<TlsTransport>(context, std::move(socket), *tls);
}

}  // namespace ciorch::net
