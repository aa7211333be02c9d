#include "socket_pump.hpp"

#include <algorithm>
#include <array>

namespace ciorch::net {
namespace {

constexpr Duration closing_time = std::chrono::seconds(3);
/// A peer that pings and does not read is not read either, once this much is owed to it.
constexpr std::size_t most_owed = std::size_t{1} << 20U;

}  // namespace

SocketPump::SocketPump(std::shared_ptr<Channel> channel, std::unique_ptr<Framing> framing, Duration silence,
                       const Flag* stop)
    : channel_(std::move(channel)),
      framing_(std::move(framing)),
      silence_(silence),
      stop_(stop),
      next_ping_(deadline_in(silence / 3)) {}

SocketPump::~SocketPump() {
    finish();
}

void SocketPump::send(std::string message) {
    std::unique_lock guard(queue_mutex_);
    if (!takes_messages_) return;
    queue_.push_back(std::move(message));
    const bool is_first = queue_.size() == 1;
    guard.unlock();
    if (is_first) wake_.raise();
}

void SocketPump::close() {
    const std::scoped_lock guard(queue_mutex_);
    takes_messages_ = false;
    wake_.raise();
}

void SocketPump::finish() noexcept {
    close();
    while (receive()) {
    }
}

std::optional<std::string> SocketPump::receive() {
    const std::scoped_lock pumping(pump_mutex_);
    if (!channel_) return std::nullopt;
    try {
        if (auto message = pump()) return message;
    } catch (const std::exception& error) {
        if (ending_.empty()) ending_ = error.what();
    }
    channel_->end_writing();
    channel_.reset();
    framing_.reset();
    sending_ = std::string();
    const std::scoped_lock guard(queue_mutex_);
    takes_messages_ = false;
    queue_.clear();
    return std::nullopt;
}

std::optional<std::string> SocketPump::pump() {
    while (true) {
        bool is_busy = frame_queued();
        auto message = framing_->next_message();
        is_busy |= write_some();
        if (message) return message;
        if (const auto& ending = framing_->ending()) {
            begin_closing(*ending);
            if (sending_.empty() && framing_->output().empty()) return std::nullopt;
        }
        is_busy |= read_some();
        keep_time();
        if (!is_busy && (!sending_.empty() || framing_->output().empty())) wait();
    }
}

void SocketPump::begin_closing(std::string reason) {
    if (!ending_.empty()) return;
    ending_ = std::move(reason);
    close_due_ = deadline_in(closing_time);
    close();
}

bool SocketPump::frame_queued() {
    if (has_sent_close_ || framing_->ending()) return false;
    bool has_framed = false;
    std::unique_lock guard(queue_mutex_);
    // Small messages share a write, and the rest stay in the queue, so that pings need not wait behind them.
    while (sending_.empty() && !queue_.empty() && framing_->output().size() < piece_size) {
        const std::string message = std::move(queue_.front());
        queue_.pop_front();
        guard.unlock();
        if (message.size() > largest_socket_message)
            throw Error("a message to send is larger than {}", format_size(largest_socket_message));
        framing_->write(message);
        has_framed = true;
        guard.lock();
    }
    if (takes_messages_) return has_framed;
    has_sent_close_ = queue_.empty();
    guard.unlock();
    begin_closing("this side closed the connection");
    if (has_sent_close_) framing_->close();
    return has_framed;
}

bool SocketPump::write_some() {
    if (sending_.empty()) sending_ = std::exchange(framing_->output(), {});
    if (sending_.empty()) return false;
    const std::size_t before = sent_;
    try {
        while (sent_ < sending_.size()) {
            const auto count = channel_->try_write(std::string_view(sending_).substr(sent_));
            if (!count) break;
            sent_ += *count;
        }
    } catch (const Broken&) {
        sent_ = sending_.size();  // reading finds the ending, behind the peer's last messages
    }
    const bool has_written = sent_ > before;
    write_due_ = has_written ? Deadline::max() : std::min(write_due_, deadline_in(silence_));
    if (sent_ == sending_.size()) {
        std::string().swap(sending_);
        sent_ = 0;
    }
    return has_written;
}

bool SocketPump::may_read() const {
    return !framing_->ending() && framing_->output().size() < most_owed;
}

bool SocketPump::read_some() {
    if (!may_read()) return false;
    // Not a member and not on the stack, where each idle connection would keep it.
    const auto piece = std::make_unique_for_overwrite<std::array<char, piece_size>>();
    const auto count = channel_->try_read(*piece);
    if (!count) return false;
    if (*count == 0) throw Error("the connection was lost");
    framing_->feed({piece->data(), *count});
    answer_due_ = Deadline::max();
    return true;
}

void SocketPump::keep_time() {
    const Deadline now = Clock::now();
    if (now >= answer_due_) throw Error("the other side was silent for {}", format_duration(silence_));
    if (now >= write_due_) throw Error("the other side took nothing for {}", format_duration(silence_));
    if (now >= close_due_) throw Error("the other side did not agree to close");
    if (now < next_ping_) return;
    // Also while the peer is heard, since its own pings may be stuck behind a long message.
    if (ending_.empty()) framing_->ping();
    next_ping_ = deadline_in(silence_ / 3);
    answer_due_ = std::min(answer_due_, deadline_in(silence_ - silence_ / 3));
}

void SocketPump::wait() {
    std::array requests{channel_->request(may_read(), !sending_.empty()), wake_.request(),
                        stop_ != nullptr && ending_.empty() ? stop_->request() : pollfd{.fd = -1}};
    poll_until(requests, std::min({next_ping_, answer_due_, write_due_, close_due_}));
    if (requests[1].revents != 0) wake_.lower();
    if (requests[2].revents != 0) begin_closing("the server is ending");
}

}  // namespace ciorch::net
