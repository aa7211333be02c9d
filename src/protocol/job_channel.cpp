#include "ciorch/protocol/job_channel.hpp"

#include <algorithm>
#include <cstring>

namespace ciorch::protocol {
namespace {

/// A text of this size is written from where it is, without a copy.
constexpr std::size_t large_text = 16384;

}  // namespace

void JobChannel::send(const Order& order) {
    queue_text();
    queue(frame_of(order, Encoding::packed));
}

void JobChannel::send(const JobEvent& event) {
    const auto* chunk = std::get_if<LogChunk>(&event);
    if (chunk != nullptr && text_.size() + chunk->text.size() < large_text) {
        text_ += chunk->text;
        return;
    }
    queue_text();
    if (chunk != nullptr) {
        outgoing_ += frame_head_of(*chunk);
        queue(chunk->text);
    } else {
        queue(frame_of(event, Encoding::packed));
    }
}

void JobChannel::queue_text() {
    if (text_.empty()) return;
    outgoing_.append(frame_head_of({text_})).append(text_);
    text_.clear();
}

void JobChannel::queue(std::string_view bytes) {
    if (bytes.size() >= large_text) {
        flush();
        os::write_all(fd(), bytes, "a message");
        return;
    }
    outgoing_ += bytes;
    if (outgoing_.size() >= 4 * large_text) flush();
}

void JobChannel::flush() {
    queue_text();
    os::write_all(fd(), outgoing_, "a message");
    outgoing_.clear();
}

bool JobChannel::receive() {
    constexpr std::size_t smallest_buffer = 4096;
    constexpr std::size_t largest_read = std::size_t{256} << 10U;
    const bool was_full = end_ == incoming_.size();
    if (begin_ > 0) std::memmove(incoming_.data(), incoming_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    if (was_full && incoming_.size() - end_ < largest_read)
        incoming_.resize(std::max(2 * incoming_.size(), smallest_buffer));
    const auto count = os::read_some(fd(), std::span(incoming_).subspan(end_));
    end_ += count.value_or(0);
    return count != 0;
}

template <class Message>
std::optional<Message> JobChannel::next(std::optional<Message> (*take)(std::string_view&, Encoding)) {
    std::string_view waiting(incoming_.data() + begin_, end_ - begin_);
    auto message = take(waiting, Encoding::packed);
    begin_ = end_ - waiting.size();
    return message;
}

std::optional<Order> JobChannel::next_order() {
    return next(take_order);
}

std::optional<JobEvent> JobChannel::next_event() {
    return next(take_event);
}

std::optional<Assignment> JobChannel::await_assignment() {
    while (receive()) {
        while (auto order = next_order()) {
            if (auto* assignment = std::get_if<Assignment>(&*order)) return std::move(*assignment);
        }
    }
    return std::nullopt;
}

}  // namespace ciorch::protocol
