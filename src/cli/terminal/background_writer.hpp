#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "ciorch/os/files.hpp"

namespace ciorch::cli {

/// Writes to a pipe or terminal from a thread of its own, so that a slow reader, such as `less`, holds up neither jobs
/// nor their timeouts. What the reader has not taken waits in memory, and then in a file. Write failures drop the text.
class BackgroundWriter {
public:
    BackgroundWriter(int fd, Path overflow_folder);
    BackgroundWriter(const BackgroundWriter&) = delete;
    BackgroundWriter& operator=(const BackgroundWriter&) = delete;
    /// Waits until all is written.
    ~BackgroundWriter();

    void write(std::string_view text);

private:
    void drain();
    /// Empty at the end.
    std::string take();

    int fd_;
    Path overflow_folder_;
    std::mutex mutex_;
    std::condition_variable changed_;
    /// Older than all in the file.
    std::string waiting_;
    os::Fd overflow_;
    std::uint64_t taken_ = 0;
    std::uint64_t written_ = 0;
    bool is_closed_ = false;
    bool has_reader_ = true;
    std::thread thread_;
};

}  // namespace ciorch::cli
