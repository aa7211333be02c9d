#pragma once

#include <functional>
#include <memory>
#include <span>
#include <utility>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/buffers_range.hpp>

#include "ciorch/base/units.hpp"

#include "tls.hpp"

namespace ciorch::net {

namespace asio = boost::asio;
using boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;
using NativeSocket = asio::detail::socket_type;

/// The C++ library of macOS has no std::move_only_function.
template <class... Arguments>
using MoveOnlyFunction = asio::any_completion_handler<void(Arguments...)>;

/// The bytes of a connection as Beast wants them, whether they are plain or go through OpenSSL or libcurl. Beast is
/// compiled once for all three, and an idle TLS connection holds no buffer, where one of Asio's would hold 70 kB.
/// It is for the one thread of its io_context, and must outlive its operations.
class Transport {
public:
    using executor_type = asio::io_context::executor_type;  // NOLINT(readability-identifier-naming)

    Transport(asio::io_context& context, os::Fd socket);
    virtual ~Transport() = default;

    executor_type get_executor() const { return executor_; }

    template <class Buffers, class Token>
    auto async_read_some(const Buffers& buffers, Token&& token) {
        asio::mutable_buffer first;
        for (const asio::mutable_buffer each : boost::beast::buffers_range_ref(buffers)) {
            if (first.size() == 0) first = each;
        }
        return asio::async_initiate<Token, void(error_code, std::size_t)>(
            [this, first](auto done) { read({static_cast<char*>(first.data()), first.size()}, std::move(done)); },
            token);
    }

    template <class Buffers, class Token>
    auto async_write_some(const Buffers& buffers, Token&& token) {
        // As one piece, so that a head and its body share a packet.
        std::string bytes(std::min(asio::buffer_size(buffers), largest_write), '\0');
        asio::buffer_copy(asio::buffer(bytes), buffers);
        return asio::async_initiate<Token, void(error_code, std::size_t)>(
            [this](auto done, std::string copy) { write(std::move(copy), std::move(done)); }, token, std::move(bytes));
    }

    /// From then on, operations fail with `timed_out`, until this is called again.
    void expires_after(Duration time);
    /// Has the next reads begin with these.
    void put_back(std::string bytes) { unread_ = std::move(bytes); }
    /// From now on a write that fails counts as done, so that what the peer sent before it left is still read.
    void ignore_write_failures() { ignores_write_failures_ = true; }
    virtual void end_writing();
    /// All operations fail.
    void close();

    std::uint64_t bytes_read() const { return bytes_read_; }
    std::uint64_t bytes_written() const { return bytes_written_; }

protected:
    /// Of a read or a write that does not wait. With neither a count nor a failure, it can go on once the socket is
    /// ready as `awaits` says.
    struct Attempt {
        std::size_t count = 0;
        error_code failure;
        Socket::wait_type awaits = Socket::wait_read;
    };

    int fd() { return socket_.native_handle(); }
    virtual Attempt try_read(std::span<char> buffer);
    virtual Attempt try_write(std::string_view bytes);

private:
    using Completion = MoveOnlyFunction<error_code, std::size_t>;
    static constexpr std::size_t largest_write = 65536;

    void read(std::span<char> buffer, Completion done);
    void write(std::string bytes, Completion done);
    error_code state() const;
    void complete(Completion done, const Attempt& attempt);

    executor_type executor_;
    Socket socket_;
    asio::steady_timer timer_;
    /// For the timer, which may fire after the transport is gone.
    std::shared_ptr<Transport*> self_ = std::make_shared<Transport*>(this);
    std::string unread_;
    bool ignores_write_failures_ = false;
    std::uint64_t bytes_read_ = 0;
    std::uint64_t bytes_written_ = 0;
};

/// A server's end, which is plain when `tls` is null. Throws Error.
std::unique_ptr<Transport> make_transport(asio::io_context& context, os::Fd socket, SSL_CTX* tls);

}  // namespace ciorch::net
