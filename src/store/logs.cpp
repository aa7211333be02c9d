#include "ciorch/store/logs.hpp"

#include <algorithm>
#include <optional>

#include "ciorch/os/file_parts.hpp"

namespace ciorch::store {
namespace {

constexpr std::uint64_t kept_at_the_end = 3;

Path continuation(const Path& folder, std::size_t serial) {
    return folder / fmt::format("{}.more", serial);
}

Path segment_path(const Path& folder, std::size_t serial, std::uint64_t segment) {
    return segment == 0 ? folder / fmt::format("{}.log", serial)
                        : continuation(folder, serial) / std::to_string(segment);
}

std::optional<std::uint64_t> segment_after(const Path& folder, std::size_t serial, std::uint64_t segment) {
    std::optional<std::uint64_t> next;
    for (const Path& entry : os::list_folder(continuation(folder, serial))) {
        const std::uint64_t number = parse_count(entry.filename().native()).value_or(0);
        if (number > segment) next = std::min(next.value_or(number), number);
    }
    return next;
}

}  // namespace

LogWriter::LogWriter(Path run_folder, std::size_t serial, std::uint64_t cap)
    : run_folder_(std::move(run_folder)),
      serial_(serial),
      segment_size_(std::max<std::uint64_t>(cap / (kept_at_the_end + 1), 1)),
      room_(segment_size_) {}

std::uint64_t LogWriter::resume(std::uint64_t size) {
    while (const auto next = segment_after(run_folder_, serial_, segment_)) segment_ = *next;
    const std::uint64_t filled = std::min(segment_size_, os::size_of(segment_path(run_folder_, serial_, segment_)));
    const std::uint64_t written = (segment_ * segment_size_) + filled;
    room_ = segment_size_ - filled;
    size = std::min(size, written);
    repeated_ = written - size;
    return size;
}

void LogWriter::append(std::string_view text) {
    const std::uint64_t known = std::min<std::uint64_t>(repeated_, text.size());
    repeated_ -= known;
    text.remove_prefix(known);
    while (!text.empty()) {
        if (room_ == 0) {
            os::make_folders(continuation(run_folder_, serial_));
            if (++segment_ > kept_at_the_end)
                os::remove_tree(segment_path(run_folder_, serial_, segment_ - kept_at_the_end));
            room_ = segment_size_;
            file_.close();
        }
        if (!file_) file_ = os::open_to_append(segment_path(run_folder_, serial_, segment_));
        const std::string_view part = text.substr(0, room_);
        os::write_all(file_.get(), part, "a log");
        room_ -= part.size();
        text.remove_prefix(part.size());
    }
}

std::uint64_t read_log(const Path& run_folder, std::size_t serial, std::uint64_t offset,
                       const std::function<void(std::string_view)>& consume, std::uint64_t limit) {
    constexpr std::uint64_t piece_size = 65536;
    // Looked for first: once a later segment exists, the first is complete.
    const bool has_more = os::exists(continuation(run_folder, serial));
    const std::uint64_t first_size = os::size_of(segment_path(run_folder, serial, 0));
    while (limit > 0 && first_size > 0 && (has_more || offset < first_size)) {
        const std::uint64_t segment = offset / first_size;
        const auto file = os::open_to_read(segment_path(run_folder, serial, segment));
        if (!file) {
            const auto next = segment_after(run_folder, serial, segment);
            if (!next) break;
            if (os::exists(segment_path(run_folder, serial, segment))) break;  // begun just now
            consume("\n##[warning]the log reached its cap (--max-log), and a part is dropped here\n");
            offset = *next * first_size;
            continue;
        }
        for (const std::uint64_t end = (segment + 1) * first_size; offset < end && limit > 0;) {
            const std::string piece =
                os::read_at(file->get(), offset % first_size, std::min({piece_size, limit, end - offset}));
            if (piece.empty()) return offset;
            consume(piece);
            offset += piece.size();
            limit -= piece.size();
        }
    }
    return offset;
}

LogGap find_log_gap(const Path& run_folder, std::size_t serial) {
    const std::uint64_t next = segment_after(run_folder, serial, 0).value_or(1);
    if (next == 1) return {};
    const std::uint64_t segment_size = os::size_of(segment_path(run_folder, serial, 0));
    return {segment_size, next * segment_size};
}

void share_log(const Path& from_folder, std::size_t from_serial, const Path& to_folder, std::size_t to_serial) {
    for (std::optional<std::uint64_t> segment = 0; segment;
         segment = segment_after(from_folder, from_serial, *segment)) {
        if (const auto file = os::open_to_read(segment_path(from_folder, from_serial, *segment))) {
            os::publish_file(file->get(), segment_path(to_folder, to_serial, *segment));
        }
    }
}

}  // namespace ciorch::store
