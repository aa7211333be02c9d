#include "ciorch/store/logs.hpp"

#include <algorithm>
#include <optional>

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

void LogWriter::append(std::string_view text) {
    while (!text.empty()) {
        if (room_ == 0) {
            os::make_folders(continuation(run_folder_, serial_));
            if (++segment_ > kept_at_the_end)
                os::remove_tree(segment_path(run_folder_, serial_, segment_ - kept_at_the_end));
            room_ = segment_size_;
            file_.close();
        }
        if (!file_) file_ = os::create_file(segment_path(run_folder_, serial_, segment_));
        const std::string_view part = text.substr(0, room_);
        os::write_all(file_.get(), part, "a log");
        room_ -= part.size();
        text.remove_prefix(part.size());
    }
}

void LogReader::read(const std::function<void(std::string_view)>& consume) {
    while (true) {
        // Looked for first: once a later segment exists, this one is complete.
        const auto next = segment_after(run_folder_, serial_, segment_);
        if (!file_) file_ = os::open_to_read(segment_path(run_folder_, serial_, segment_)).value_or(os::Fd());
        if (file_) os::read_pieces(file_.get(), consume);
        if (!next) return;
        if (!file_ || *next > segment_ + 1)
            consume("\n##[warning]the log reached its cap (--max-log), and a part is dropped here\n");
        segment_ = *next;
        file_.close();
    }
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
