#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "ciorch/os/fd.hpp"

namespace ciorch::os {

/// One end of a connection between two processes of this machine. It carries whole messages in order, each with up to
/// 64 MiB and one optional descriptor.
///
/// 1. Get it from make_pair(), or from a socket of local_socket.hpp. A child that spawn_detached() has started gets its
///    end from from_parent().
/// 2. Call send() and receive() in any order. A descriptor that was sent stays open until it is received, or until the
///    receiving end is closed.
/// 3. Destroy it, after which the peer still receives what was sent. Or go on with plain bytes through into_stream().
class LocalChannel {
public:
    struct Message {
        std::string bytes;
        Fd fd;
    };

    LocalChannel() = default;
    explicit LocalChannel(Fd socket) : socket_(std::move(socket)) {}
    /// Throws Error.
    static std::pair<LocalChannel, LocalChannel> make_pair();
    /// Call it before opening any file, since it closes all else that was inherited, but for the standard outputs.
    static LocalChannel from_parent();

    /// For wait_readable() and fork_process().
    int fd() const { return socket_.get(); }
    /// False when the peer is gone.
    bool send(std::string_view bytes = {}, int fd = -1) const;
    /// Waits for a message. Empty when the peer is gone. Throws Error for one that is too large.
    std::optional<Message> receive() const;
    /// The same, but it throws Error when the peer is gone.
    Message expect() const;
    void close() { socket_.close(); }
    Fd into_stream() && { return std::move(socket_); }

private:
    Fd socket_;
};

}  // namespace ciorch::os
