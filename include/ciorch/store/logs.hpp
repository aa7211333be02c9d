#pragma once

// A cell's log is SERIAL.log in its run's folder, and goes on in SERIAL.more/1, 2, ... Each of these segments holds a
// quarter of the cap, and all are dropped but the first and the last three.

#include <cstdint>
#include <functional>
#include <string_view>

#include "ciorch/os/files.hpp"

namespace ciorch::store {

/// Throws Error.
class LogWriter {
public:
    LogWriter(Path run_folder, std::size_t serial, std::uint64_t cap);

    void append(std::string_view text);

private:
    Path run_folder_;
    std::size_t serial_;
    std::uint64_t segment_size_;
    std::uint64_t segment_ = 0;
    std::uint64_t room_;
    os::Fd file_;
};

class LogReader {
public:
    LogReader(Path run_folder, std::size_t serial) : run_folder_(std::move(run_folder)), serial_(serial) {}

    /// Hands over what has been written since the last call, with a line that says so where a part was dropped.
    void read(const std::function<void(std::string_view)>& consume);

private:
    Path run_folder_;
    std::size_t serial_;
    std::uint64_t segment_ = 0;
    os::Fd file_;
};

/// Makes a finished log that of a cell in another run too.
void share_log(const Path& from_folder, std::size_t from_serial, const Path& to_folder, std::size_t to_serial);

}  // namespace ciorch::store
