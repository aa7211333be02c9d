#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "ciorch/os/files.hpp"
#include "ciorch/protocol/fleet.hpp"

namespace ciorch::agent {

struct EventBufferLimits {
    std::uint64_t memory = std::uint64_t{4} << 20U;
    std::uint64_t disk = std::uint64_t{1} << 30U;
    /// What may be on its way to the server, or there and not yet stored.
    std::uint64_t window = std::uint64_t{8} << 20U;
};

/// One job's events from when they happen until the server has stored them: in memory, and past that in a file.
class EventBuffer {
public:
    explicit EventBuffer(Path folder, EventBufferLimits limits = {}) : folder_(std::move(folder)), limits_(limits) {}

    void add(const protocol::JobEvent& event);
    /// Whether the job should be made to wait.
    bool is_full() const;
    /// Whether the server has stored the job's result.
    bool is_done() const { return has_result_ && entries_.empty(); }

    /// The next that are to be sent, with no frames when there are none or the window is used up. Throws Error.
    protocol::Events take();
    /// The server has stored this many.
    void release(std::uint64_t count);
    /// The same on a new connection, which gets all the rest again.
    void restart(std::uint64_t count);

private:
    struct Entry {
        /// Empty when it is in the file.
        std::string frame;
        std::uint64_t offset = 0;
        std::size_t size = 0;
    };

    Path folder_;
    EventBufferLimits limits_;
    std::deque<Entry> entries_;
    /// The number of the first entry.
    std::uint64_t first_ = 0;
    std::size_t sent_ = 0;
    std::uint64_t sent_bytes_ = 0;
    std::uint64_t memory_ = 0;
    os::Fd file_;
    std::uint64_t file_size_ = 0;
    std::size_t in_file_ = 0;
    bool is_file_broken_ = false;
    bool has_result_ = false;
};

}  // namespace ciorch::agent
