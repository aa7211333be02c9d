#include "ciorch/agent/event_buffer.hpp"

#include "ciorch/os/file_parts.hpp"
#include "ciorch/protocol/frames.hpp"

namespace ciorch::agent {
namespace {

constexpr std::size_t largest_batch = std::size_t{256} << 10U;
/// Each takes memory, wherever its frame is.
constexpr std::size_t most_entries = 1'000'000;

}  // namespace

void EventBuffer::add(const protocol::JobEvent& event) {
    has_result_ = std::holds_alternative<protocol::JobResult>(event);
    std::string frame = protocol::frame_of(event);
    const std::size_t size = frame.size();
    if (memory_ + size > limits_.memory && !is_file_broken_) {
        try {
            if (!file_) file_ = os::make_unnamed_file(folder_);
            os::write_all(file_.get(), frame, "the buffer");
            entries_.push_back({{}, file_size_, size});
            file_size_ += size;
            ++in_file_;
            return;
        } catch (const Error&) {
            is_file_broken_ = true;  // as on a full disk, so the job waits instead
        }
    }
    memory_ += size;
    entries_.push_back({std::move(frame), 0, size});
}

bool EventBuffer::is_full() const {
    return file_size_ >= limits_.disk || entries_.size() >= most_entries || memory_ > limits_.memory;
}

protocol::Events EventBuffer::take() {
    protocol::Events events{.first = first_ + sent_};
    while (sent_ < entries_.size() && sent_bytes_ < limits_.window && events.frames.size() < largest_batch) {
        const Entry& entry = entries_[sent_++];
        events.frames += entry.frame.empty() ? os::read_at(file_.get(), entry.offset, entry.size) : entry.frame;
        sent_bytes_ += entry.size;
    }
    return events;
}

void EventBuffer::release(std::uint64_t count) {
    for (; first_ < count && !entries_.empty(); ++first_) {
        const Entry& entry = entries_.front();
        memory_ -= entry.frame.size();
        if (entry.frame.empty()) --in_file_;
        if (sent_ > 0) {
            --sent_;
            sent_bytes_ -= entry.size;
        }
        entries_.pop_front();
    }
    if (in_file_ > 0) return;
    file_.close();
    file_size_ = 0;
    is_file_broken_ = false;
}

void EventBuffer::restart(std::uint64_t count) {
    release(count);
    sent_ = 0;
    sent_bytes_ = 0;
    if (std::exchange(first_, count) <= count) return;
    const std::string notice = protocol::frame_of(
        protocol::LogChunk{"\n##[warning]the server has lost a part of the log here, as in a power cut\n"});
    memory_ += notice.size();
    entries_.push_front({notice, 0, notice.size()});
}

}  // namespace ciorch::agent
