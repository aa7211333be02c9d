#pragma once

// A cell's log is SERIAL.log in its run's folder, and goes on in SERIAL.more/1, 2, ... Each of these segments holds a
// quarter of the cap, and all are dropped but the first and the last three. Offsets count what was dropped too.

#include <functional>
#include <limits>
#include <string_view>

#include "ciorch/os/files.hpp"

namespace ciorch::store {

/// Throws Error.
class LogWriter {
public:
    LogWriter(Path run_folder, std::size_t serial, std::uint64_t cap);

    /// Goes on with a log of which `size` bytes were recorded. What it holds beyond them is expected to be appended
    /// again, and is not repeated. Returns the size from which it counts on, which is less after a power cut.
    std::uint64_t resume(std::uint64_t size);
    void append(std::string_view text);

private:
    Path run_folder_;
    std::size_t serial_;
    std::uint64_t segment_size_;
    std::uint64_t segment_ = 0;
    std::uint64_t room_;
    std::uint64_t repeated_ = 0;
    os::Fd file_;
};

/// Hands over at most `limit` bytes from `offset` on, with a line that says so where a part was dropped. Returns the
/// offset to go on from.
std::uint64_t read_log(const Path& run_folder, std::size_t serial, std::uint64_t offset,
                       const std::function<void(std::string_view)>& consume,
                       std::uint64_t limit = std::numeric_limits<std::uint64_t>::max());

/// The offsets of what was dropped; both 0 for nothing.
struct LogGap {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    std::uint64_t size() const { return end - begin; }
    bool operator==(const LogGap&) const = default;
};
LogGap find_log_gap(const Path& run_folder, std::size_t serial);

/// Makes a finished log that of a cell in another run too.
void share_log(const Path& from_folder, std::size_t from_serial, const Path& to_folder, std::size_t to_serial);

}  // namespace ciorch::store
