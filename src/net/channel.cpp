#include "channel.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

namespace ciorch::net {
namespace {

std::optional<std::size_t> socket_outcome(ssize_t count) {
    if (count >= 0) return count;
    if (errno == EAGAIN) return std::nullopt;
    throw Broken(Broken::Cause::lost, os::last_error());
}

int as_tls_size(std::size_t size) {
    return static_cast<int>(std::min<std::size_t>(size, INT_MAX));
}

}  // namespace

Deadline deadline_in(Duration time) {
    return Clock::now() + std::min<Duration>(time, std::chrono::years(1));
}

bool poll_until(std::span<pollfd> requests, Deadline deadline) {
    while (true) {
        const auto left = std::chrono::ceil<Duration>(deadline - Clock::now()).count();
        const int count =
            poll(requests.data(), requests.size(), static_cast<int>(std::clamp<Duration::rep>(left, 0, INT_MAX)));
        if (count > 0) return true;
        if (count < 0 && errno != EINTR) throw Broken(Broken::Cause::lost, "cannot wait: " + os::last_error());
        if (Clock::now() >= deadline) return false;
    }
}

Flag::Flag() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!fd_) throw Broken(Broken::Cause::lost, "cannot open one more file: " + os::last_error());
}

void Flag::raise() const {
    eventfd_write(fd_.get(), 1);
}

void Flag::lower() const {
    eventfd_t count = 0;
    eventfd_read(fd_.get(), &count);
}

bool Flag::is_raised() const {
    std::array requests{request()};
    return poll_until(requests, Clock::now());
}

Channel::Channel(os::Fd socket) : socket_(std::move(socket)) {
    os::set_nonblocking(socket_.get());
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void Channel::secure(TlsSession session) {
    if (SSL_set_fd(session.get(), socket_.get()) != 1) throw Broken(Broken::Cause::lost, take_tls_error());
    session_ = std::move(session);
}

void Channel::shake_hands(Deadline deadline) {
    while (true) {
        ERR_clear_error();
        const int result = SSL_do_handshake(session_.get());
        if (const auto verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK)
            throw Error("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
        if (result == 1) return;
        if (tls_outcome(result, read_awaits_)) throw Broken(Broken::Cause::lost, "the connection was closed");
        wait(true, false, deadline);
    }
}

std::optional<std::size_t> Channel::tls_outcome(int result, short& awaited) {
    const int number = errno;
    switch (SSL_get_error(session_.get(), result)) {
        case SSL_ERROR_NONE: return result;
        case SSL_ERROR_ZERO_RETURN: return 0;
        case SSL_ERROR_WANT_READ: awaited = POLLIN; return std::nullopt;
        case SSL_ERROR_WANT_WRITE: awaited = POLLOUT; return std::nullopt;
        case SSL_ERROR_SYSCALL:
            errno = number == 0 ? ECONNRESET : number;
            throw Broken(Broken::Cause::lost, os::last_error());
        default: throw Broken(Broken::Cause::lost, "TLS failed: " + take_tls_error());
    }
}

std::optional<std::size_t> Channel::try_read(std::span<char> buffer) {
    if (!session_) return socket_outcome(recv(socket_.get(), buffer.data(), buffer.size(), 0));
    ERR_clear_error();
    errno = 0;
    return tls_outcome(SSL_read(session_.get(), buffer.data(), as_tls_size(buffer.size())), read_awaits_);
}

std::optional<std::size_t> Channel::try_write(std::string_view bytes) {
    if (!session_) return socket_outcome(send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    ERR_clear_error();
    errno = 0;
    const auto count = tls_outcome(SSL_write(session_.get(), bytes.data(), as_tls_size(bytes.size())), write_awaits_);
    if (count == 0U) throw Broken(Broken::Cause::lost, "the connection was closed");
    return count;
}

pollfd Channel::request(bool to_read, bool to_write) const {
    return {socket_.get(), static_cast<short>((to_read ? read_awaits_ : 0) | (to_write ? write_awaits_ : 0)), 0};
}

void Channel::wait(bool to_read, bool to_write, Deadline deadline) const {
    std::array requests{request(to_read, to_write)};
    if (!poll_until(requests, deadline)) throw Broken(Broken::Cause::late, "timed out");
}

void Channel::write(std::string_view bytes, Duration patience) {
    while (!bytes.empty()) {
        if (const auto count = try_write(bytes)) {
            bytes.remove_prefix(*count);
        } else {
            wait(false, true, deadline_in(patience));
        }
    }
}

bool Channel::has_peer_left() const {
    std::array requests{pollfd{socket_.get(), POLLRDHUP, 0}};
    return poll_until(requests, Clock::now());
}

void Channel::end_writing() {
    if (session_ && SSL_is_init_finished(session_.get()) == 1) SSL_shutdown(session_.get());
    shutdown(socket_.get(), SHUT_WR);
    read_awaits_ = POLLIN;
}

std::optional<std::size_t> Channel::discard() {
    std::array<char, piece_size / 4> ignored{};
    const ssize_t count = recv(socket_.get(), ignored.data(), ignored.size(), 0);
    if (count < 0 && errno == EAGAIN) return std::nullopt;
    return std::max<ssize_t>(count, 0);
}

void Channel::cut() const {
    shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace ciorch::net
