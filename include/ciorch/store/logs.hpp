#pragma once

// A cell's log is SERIAL.log among its run's blobs, and goes on in SERIAL.more/1, 2, ... Each of these segments holds a
// quarter of the cap, and all are dropped but the first and the last three. Offsets count what was dropped too.

#include <functional>
#include <limits>
#include <set>
#include <string_view>

#include "ciorch/store/blob_store.hpp"

namespace ciorch::store {

inline bool is_log_key(std::string_view key) {
    return key.ends_with(".log") || key.contains(".more/");
}

/// The offsets of what was dropped; both 0 for nothing.
struct LogGap {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    std::uint64_t size() const { return end - begin; }
    bool operator==(const LogGap&) const = default;
};
/// One cell's log. All of it throws Error.
class Log {
public:
    Log(BlobStore& blobs, RunId run, std::size_t serial)
        : blobs_(&blobs), stem_(fmt::format("{}/{}", run_key(run), serial)) {}

    /// The offset of its end.
    std::uint64_t size() const;
    /// Hands over at most `limit` bytes from `offset` on, with a line that says so where a part was dropped. Returns
    /// the offset to go on from.
    std::uint64_t read(std::uint64_t offset, const std::function<void(std::string_view)>& consume,
                       std::uint64_t limit = std::numeric_limits<std::uint64_t>::max()) const;
    LogGap gap() const;
    /// Makes a finished log that of a cell in another run too.
    void copy_to(const Log& other) const;

private:
    friend class LogWriter;

    std::string key_of(std::uint64_t segment) const;
    std::uint64_t size_of(std::uint64_t segment) const;
    /// Those after the first, in order.
    std::set<std::uint64_t> later_segments() const;

    BlobStore* blobs_;
    std::string stem_;
};

/// Goes on at the end of a log. After it has thrown Error, another must take its place.
class LogWriter {
public:
    LogWriter(Log log, std::uint64_t cap);

    /// Passes over the part of `text` that the log has already, as after a restart or a failure.
    void write(std::uint64_t offset, std::string_view text);

private:
    Log log_;
    std::uint64_t segment_size_;
    std::uint64_t size_;
    BlobStore::Appender append_;
};

}  // namespace ciorch::store
