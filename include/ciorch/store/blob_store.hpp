#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ciorch/base/clock.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/store/storage.hpp"

namespace ciorch::store {

class BucketAccess;

/// Holds the bytes of logs, artifacts, reports and caches under keys such as `runs/7/0.log`. Any number of threads may
/// use it at once, and of processes too unless it has a bucket. All of it throws Error, and never takes an outage for a
/// missing blob.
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
    /// Bytes that are ready to become a blob, which is then quick.
    struct Draft {
        std::uint64_t size = 0;
        /// As os::checksum_of() gives it; empty when it is not known.
        std::string checksum;
        /// False when the key is taken.
        std::function<bool(const std::string& key)> put;
    };
    using Appender = std::function<void(std::string_view)>;
    /// Held until it is dropped, or its process ends.
    using Lock = std::shared_ptr<void>;

    virtual ~BlobStore() = default;

    /// Nothing remains of it unless it is put().
    virtual os::Fd new_file() = 0;
    /// Throws TemporaryError when a blob of that size would not fit now.
    virtual void check_room(std::uint64_t size) = 0;
    /// The file must stay open, and as it is, while the draft is used.
    virtual Draft stage(int file) = 0;
    /// The bytes of another blob, without copying them where that is possible.
    virtual Result<Draft> share(const std::string& key) = 0;
    bool put(const std::string& key, int file) { return stage(file).put(key); }
    /// Replaces what is there.
    virtual void write(const std::string& key, std::string_view bytes) = 0;
    virtual Appender open_to_append(const std::string& key) = 0;
    /// With no `time`, it is now.
    virtual void touch(const std::string& key, std::optional<Timestamp> time) = 0;
    /// With all whose keys start with it and a `/`.
    virtual void remove(const std::string& key) = 0;

    virtual Result<os::Fd> open(const std::string& key) = 0;
    /// Shorter than `size` where the blob ends.
    virtual Result<std::string> read_part(const std::string& key, std::uint64_t offset, std::uint64_t size) = 0;
    /// Empty only when there is none. Of a prefix of other keys, it tells only that there are some.
    virtual std::optional<Info> find(const std::string& key) = 0;
    /// The next segments of the keys that start with `prefix` and a `/`, in any order.
    virtual Strings list(const std::string& prefix) = 0;
    /// The whole of those keys.
    virtual Strings keys(const std::string& prefix) = 0;

    /// Waits for whoever has the lock of that prefix.
    virtual Lock lock(const std::string& prefix) = 0;
    virtual bool is_locked(const std::string& prefix) = 0;

    /// Null when it has none.
    virtual BucketAccess* bucket() { return nullptr; }

    Result<std::string> read(const std::string& key);
    /// Empty for one that is missing or damaged.
    template <class Record>
    std::optional<Record> read_record(const std::string& key) {
        return json::try_read<Record>(read(key).value_or(""));
    }
};

/// With no bucket, it keeps each blob as a file of the state, and those under `caches/` in the cache folder.
std::unique_ptr<BlobStore> open_blob_store(const Storage& storage, const Clock& clock);
std::unique_ptr<BlobStore> open_blob_store(const Home& home);

/// Throws TemporaryError when a file of that size would not fit there now.
void check_disk_room(const Path& folder, std::uint64_t size);

/// What the keys of a run's blobs start with, before a `/`.
inline std::string run_key(RunId run) {
    return fmt::format("runs/{}", run);
}

}  // namespace ciorch::store
