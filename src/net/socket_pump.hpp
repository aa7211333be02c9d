#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "ciorch/net/web_socket.hpp"

#include "channel.hpp"
#include "framing.hpp"

namespace ciorch::net {

/// Moves a WebSocket's bytes on the thread that is in receive().
class SocketPump final : public WebSocket {
public:
    /// `framing` has shaken hands. The socket closes when `stop`, if there is one, is raised before finish().
    SocketPump(std::shared_ptr<Channel> channel, std::unique_ptr<Framing> framing, Duration silence,
               const Flag* stop = nullptr);
    ~SocketPump() override;

    std::optional<std::string> receive() override;
    std::string ending() const override { return ending_; }
    void send(std::string message) override;
    void close() override;

    /// Closes, waits for the ending, and lets go of all that the constructor was given.
    void finish() noexcept;

private:
    std::optional<std::string> pump();
    /// These three are true when they got something done.
    bool frame_queued();
    bool write_some();
    bool read_some();
    void keep_time();
    void wait();
    void begin_closing(std::string reason);
    bool may_read() const;

    /// What any thread may touch.
    std::mutex queue_mutex_;
    std::deque<std::string> queue_;
    bool takes_messages_ = true;
    Flag wake_;

    /// The rest belongs to the holder of this.
    std::mutex pump_mutex_;
    std::shared_ptr<Channel> channel_;
    std::unique_ptr<Framing> framing_;
    Duration silence_;
    const Flag* stop_;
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
