#pragma once

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "ciorch/net/web_socket.hpp"

#include "channel.hpp"
#include "framing.hpp"

namespace ciorch::net {

/// Moves a WebSocket's bytes, on the thread that is in receive() or calls take_turn().
class SocketPump final : public WebSocket {
public:
    /// `framing` has shaken hands.
    SocketPump(std::shared_ptr<Channel> channel, std::unique_ptr<Framing> framing, Duration silence);
    ~SocketPump() override;

    std::optional<std::string> receive() override;
    std::string ending() const override { return ending_; }
    void send(std::string message) override;
    void close() override;

    struct Turn {
        std::optional<std::string> message;
        /// Nothing more can be done until one of requests() is ready, or due() has come.
        bool is_idle = false;
    };
    /// Never waits. Once the connection has ended, it has let go of all that the constructor was given.
    Turn take_turn();
    bool has_ended() const { return !channel_; }
    /// That of the socket, and that for what other threads ask.
    std::array<pollfd, 2> requests() const;
    Deadline due() const;
    const std::shared_ptr<Channel>& channel() const { return channel_; }
    /// As close(), with the ending() that it is to have.
    void begin_closing(std::string reason);

private:
    /// Empty at the end.
    std::optional<Turn> pump();
    /// These three are true when they got something done.
    bool frame_queued();
    bool write_some();
    bool read_some();
    void keep_time();
    bool may_read() const;
    /// Under the lock.
    void wake();

    /// What any thread may touch.
    std::mutex queue_mutex_;
    std::deque<std::string> queue_;
    bool takes_messages_ = true;
    bool is_woken_ = false;
    Flag wake_;

    /// The rest belongs to the thread that pumps.
    std::shared_ptr<Channel> channel_;
    std::unique_ptr<Framing> framing_;
    Duration silence_;
    std::string sending_;
    std::size_t sent_ = 0;
    bool has_sent_close_ = false;
    std::string ending_;

    Deadline next_ping_;
    /// The peer must say something, take something, and have closed by these.
    Deadline answer_due_ = Deadline::max();
    Deadline write_due_ = Deadline::max();
    Deadline close_due_ = Deadline::max();
};

}  // namespace ciorch::net
