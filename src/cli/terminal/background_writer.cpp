#include "background_writer.hpp"

#include "ciorch/os/file_parts.hpp"

namespace ciorch::cli {
namespace {

constexpr std::size_t most_in_memory = std::size_t{4} << 20U;
/// How long a reader that merely lags may hold up the writer, before the file is used.
constexpr Duration longest_wait{20};

}  // namespace

BackgroundWriter::BackgroundWriter(int fd, Path overflow_folder)
    : fd_(fd), overflow_folder_(std::move(overflow_folder)), thread_([this] { drain(); }) {}

BackgroundWriter::~BackgroundWriter() {
    {
        const std::scoped_lock guard(mutex_);
        is_closed_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void BackgroundWriter::write(std::string_view text) {
    std::unique_lock guard(mutex_);
    const auto has_room = [&] { return !has_reader_ || (!overflow_ && waiting_.size() < most_in_memory); };
    if (!overflow_) changed_.wait_for(guard, longest_wait, has_room);
    if (!has_room()) {
        try {
            if (!overflow_) overflow_ = os::make_unnamed_file(overflow_folder_);
            os::write_all(overflow_.get(), text, "the output");
            written_ += text.size();
            return;
        } catch (const Error&) {
            changed_.wait(guard, has_room);  // the disk is full
        }
    }
    if (has_reader_) waiting_ += text;
    changed_.notify_all();
}

std::string BackgroundWriter::take() {
    std::unique_lock guard(mutex_);
    while (waiting_.empty() && (overflow_ || !is_closed_)) {
        if (!overflow_) {
            changed_.wait(guard);
            continue;
        }
        waiting_ = os::read_at(overflow_.get(), taken_, std::min<std::uint64_t>(written_ - taken_, most_in_memory));
        taken_ += waiting_.size();
        if (!waiting_.empty()) break;
        overflow_.close();
        taken_ = written_ = 0;
        changed_.notify_all();
    }
    changed_.notify_all();
    return std::exchange(waiting_, {});
}

void BackgroundWriter::drain() {
    try {
        for (std::string text = take(); !text.empty() && os::write_all(fd_, text, "the output");) text = take();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the terminal is gone, so nobody can be told
    }
    const std::scoped_lock guard(mutex_);
    has_reader_ = false;
    changed_.notify_all();
}

}  // namespace ciorch::cli
