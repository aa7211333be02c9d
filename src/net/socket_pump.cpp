#include "socket_pump.hpp"

#include <algorithm>
#include <array>

namespace ciorch::net {
namespace {

constexpr Duration closing_time = std::chrono::seconds(3);
/// A peer that pings and does not read is not read either, once this much is owed to it.
constexpr std::size_t most_owed = std::size_t{1} << 20U;

}  // namespace

SocketPump::SocketPump(std::shared_ptr<Channel> channel, std::unique_ptr<Framing> framing, Duration silence)
    : channel_(std::move(channel)),
      framing_(std::move(framing)),
      silence_(silence),
      next_ping_(deadline_in(silence / 3)) {}

SocketPump::~SocketPump() {
    close();
    while (receive()) {
    }
}

void SocketPump::send(std::string message) {
    const std::scoped_lock guard(queue_mutex_);
    if (!takes_messages_) return;
    queue_.push_back(std::move(message));
    wake();
}

void SocketPump::close() {
    const std::scoped_lock guard(queue_mutex_);
    takes_messages_ = false;
    wake();
}

void SocketPump::wake() {
    if (!std::exchange(is_woken_, true)) wake_.raise();
}

std::optional<std::string> SocketPump::receive() {
    while (!has_ended()) {
        Turn turn = take_turn();
        if (turn.message) return std::move(turn.message);
        if (!turn.is_idle) continue;
        try {
            std::array awaited = requests();
            poll_until(awaited, due());
        } catch (const Broken& problem) {
            begin_closing(problem.what());
        }
    }
    return std::nullopt;
}

SocketPump::Turn SocketPump::take_turn() {
    try {
        if (auto turn = pump()) return std::move(*turn);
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
    return {};
}

std::optional<SocketPump::Turn> SocketPump::pump() {
    bool is_busy = frame_queued();
    auto message = framing_->next_message();
    is_busy |= write_some();
    if (message) return Turn{std::move(message)};
    if (const auto& ending = framing_->ending()) {
        begin_closing(*ending);
        if (sending_.empty() && framing_->output().empty()) return std::nullopt;
    }
    is_busy |= read_some();
    keep_time();
    return Turn{.is_idle = !is_busy && (!sending_.empty() || framing_->output().empty())};
}

void SocketPump::begin_closing(std::string reason) {
    if (!ending_.empty()) return;
    ending_ = std::move(reason);
    close_due_ = deadline_in(closing_time);
    close();
}

bool SocketPump::frame_queued() {
    std::unique_lock guard(queue_mutex_);
    if (std::exchange(is_woken_, false)) wake_.lower();
    if (has_sent_close_ || framing_->ending()) return false;
    bool has_framed = false;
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

std::array<pollfd, 2> SocketPump::requests() const {
    return {channel_->request(may_read(), !sending_.empty()), wake_.request()};
}

Deadline SocketPump::due() const {
    return std::min({next_ping_, answer_due_, write_due_, close_due_});
}

}  // namespace ciorch::net
