#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string_view>

#include <poll.h>

#include "ciorch/os/fd.hpp"

#include "tls.hpp"

namespace ciorch::net {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

/// At most a year from now, so that it cannot overflow.
Deadline deadline_in(Duration time);
/// False when the deadline came first.
bool poll_until(std::span<pollfd> requests, Deadline deadline);

constexpr std::size_t piece_size = 65536;
/// A buffer that lasts as long as its connection starts at this size, since thousands of connections may be idle.
constexpr std::size_t first_piece_size = 1024;

/// A connection cannot go on. The server, the client and the WebSocket catch it, and tell their callers in their terms.
class Broken : public Error {
public:
    enum class Cause : std::uint8_t { lost, late, malformed, oversized };

    Broken(Cause why, std::string_view message) : Error("{}", message), cause(why) {}

    Cause cause;
};

/// A descriptor that is readable from raise() until lower(). For any thread.
class Flag {
public:
    Flag();

    void raise() const;
    void lower() const;
    bool is_raised() const;
    pollfd request() const { return {fd_.get(), POLLIN, 0}; }

private:
    os::Fd fd_;
};

/// A stream of bytes over TCP or a Unix socket, with or without TLS. It throws Broken.
class Channel {
public:
    explicit Channel(os::Fd socket);

    /// All that follows goes through `session`. The first read or write does the handshake, unless shake_hands() has.
    void secure(TlsSession session);
    /// Throws a plain Error for a certificate that is not trusted.
    void shake_hands(Deadline deadline);

    /// These two never wait, and are empty when they would have to. A read gives 0 at the end of the stream. A write
    /// that was empty must be repeated with the same bytes.
    std::optional<std::size_t> try_read(std::span<char> buffer);
    std::optional<std::size_t> try_write(std::string_view bytes);
    /// What to poll for after one of them was empty.
    pollfd request(bool to_read, bool to_write) const;
    void wait(bool to_read, bool to_write, Deadline deadline) const;

    /// The peer has `patience` to take each piece.
    void write(std::string_view bytes, Duration patience);
    bool has_peer_left() const;

    void end_writing();
    /// Drops some of what has come, and never waits. As try_read(), with 0 for a failure too.
    std::optional<std::size_t> discard();
    /// Fails what is under way. For any thread.
    void cut() const;

private:
    std::optional<std::size_t> tls_outcome(int result, short& awaited);

    os::Fd socket_;
    TlsSession session_;
    /// TLS may have to write in order to read, and the reverse.
    short read_awaits_ = POLLIN;
    short write_awaits_ = POLLOUT;
};

}  // namespace ciorch::net
