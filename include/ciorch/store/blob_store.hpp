#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/store/home.hpp"

namespace ciorch::store {

/// Holds the bytes of logs, artifacts, reports and caches under keys such as `runs/7/0.log`. Any number of threads and
/// processes may use it at once. All of it throws Error.
///
/// A large blob is filled in new_file() and then put(); a small one is written in one call; a log is appended to. The
/// first two are seen whole or not at all. Whoever changes several blobs that belong together holds their lock().
class BlobStore {
public:
    struct Info {
        std::uint64_t size = 0;
        /// When it was last written or touched.
        Timestamp touched_at = 0;
    };
    using Appender = std::function<void(std::string_view)>;
    /// Held until it is dropped, or its process ends.
    using Lock = std::shared_ptr<void>;

    virtual ~BlobStore() = default;

    /// Nothing remains of it unless it is put().
    virtual os::Fd new_file() = 0;
    /// Throws TemporaryError when a blob of that size would not fit now.
    virtual void check_room(std::uint64_t size) = 0;
    /// `file` may also be from open(). False when the key is taken.
    virtual bool put(const std::string& key, int file) = 0;
    /// Replaces what is there.
    virtual void write(const std::string& key, std::string_view bytes) = 0;
    virtual Appender open_to_append(const std::string& key) = 0;
    virtual void touch(const std::string& key) = 0;
    /// With all whose keys start with it and a `/`.
    virtual void remove(const std::string& key) = 0;

    virtual Result<os::Fd> open(const std::string& key) = 0;
    /// Empty only when there is none.
    virtual std::optional<Info> find(const std::string& key) = 0;
    /// The next segments of the keys that start with `prefix` and a `/`, in any order.
    virtual Strings list(const std::string& prefix) = 0;

    /// Waits for whoever has the lock of that prefix.
    virtual Lock lock(const std::string& prefix) = 0;
    virtual bool is_locked(const std::string& prefix) = 0;

    Result<std::string> read(const std::string& key);
    /// Empty for one that is missing or damaged.
    template <class Record>
    std::optional<Record> read_record(const std::string& key) {
        return json::try_read<Record>(read(key).value_or(""));
    }
};

/// Keeps each blob as a file of the state, and those under `caches/` in the cache folder.
std::unique_ptr<BlobStore> open_blob_store(const Home& home);

/// What the keys of a run's blobs start with, before a `/`.
inline std::string run_key(RunId run) {
    return fmt::format("runs/{}", run);
}

}  // namespace ciorch::store
