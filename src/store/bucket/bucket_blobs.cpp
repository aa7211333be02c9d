#include <condition_variable>
#include <set>

#include "ciorch/os/file_parts.hpp"
#include "ciorch/store/logs.hpp"

#include "bucket_objects.hpp"

namespace ciorch::store {
namespace {

/// A smaller blob stays in the database, where it costs no request.
constexpr std::uint64_t smallest_object = std::uint64_t{16} << 10U;

class BucketBlobStore final : public BlobStore {
public:
    BucketBlobStore(const Storage& storage, const Clock& clock)
        : clock_(clock), scratch_(storage.data.caches()), catalogue_(storage, clock), objects_(storage, catalogue_) {}

    BucketAccess* bucket() override { return &objects_; }
    os::Fd new_file() override { return os::make_unnamed_file(scratch_); }
    void write(const std::string& key, std::string_view bytes) override { catalogue_.replace(key, bytes); }
    void remove(const std::string& key) override { catalogue_.remove(key); }
    std::optional<Info> find(const std::string& key) override { return catalogue_.find(key); }
    Strings keys(const std::string& prefix) override { return catalogue_.keys_below(prefix); }

    void touch(const std::string& key, std::optional<Timestamp> time) override {
        catalogue_.touch(key, time.value_or(clock_.now()));
    }

    void check_room(std::uint64_t size) override {
        check_disk_room(scratch_.parent_path(), size);
        if (size >= smallest_object) objects_.check_last_probe();
    }

    Draft stage(int file) override {
        const std::uint64_t size = os::size_of(file);
        return objects_.draft_of({size < smallest_object ? Piece{.size = size, .bytes = os::read_at(file, 0, size)}
                                                         : objects_.upload(file)});
    }

    Result<Draft> share(const std::string& key) override {
        std::vector<Piece> pieces = catalogue_.pieces(key);
        if (pieces.empty()) return missing(key);
        return objects_.draft_of(std::move(pieces));
    }

    Appender open_to_append(const std::string& key) override {
        return [this, key](std::string_view bytes) { catalogue_.append(key, bytes, is_log_key(key)); };
    }

    Result<std::string> read_part(const std::string& key, std::uint64_t offset, std::uint64_t size) override {
        const std::vector<Piece> pieces = catalogue_.pieces(key, offset, size);
        if (pieces.empty()) return missing(key);
        std::string bytes;
        for (const Piece& piece : pieces) {
            const std::uint64_t skipped = std::min(offset + bytes.size() - piece.start, piece.size);
            const std::uint64_t count = std::min(piece.size - skipped, size - bytes.size());
            if (count > 0)
                bytes +=
                    piece.object.empty() ? piece.bytes.substr(skipped, count) : objects_.read(piece, skipped, count);
        }
        return bytes;
    }

    Result<os::Fd> open(const std::string& key) override try {
        constexpr std::uint64_t at_a_time = std::uint64_t{8} << 20U;
        const std::vector<Piece> first = catalogue_.pieces(key, 0, 1);
        if (first.empty()) return missing(key);
        if (first[0].size >= net::smallest_direct_transfer && !first[0].object.empty() && !is_log_key(key))
            return objects_.open(first[0]);
        os::Fd file = new_file();
        for (std::uint64_t offset = 0;; offset += at_a_time) {
            const Result<std::string> part = read_part(key, offset, at_a_time);
            if (!part) return missing(key);
            os::write_all(file.get(), *part, key);
            if (part->size() < at_a_time) break;
        }
        os::rewind(file.get());
        return file;
    } catch (const net::LostObject& error) {
        return failed("{}: {}", key, error.what());
    }

    Strings list(const std::string& prefix) override {
        std::set<std::string> names;
        for (const std::string& key : keys(prefix))
            names.insert(key.substr(prefix.size() + 1, key.find('/', prefix.size() + 1) - prefix.size() - 1));
        return {names.begin(), names.end()};
    }

    /// Only the process with the lease writes, so its threads are all that it must keep apart.
    Lock lock(const std::string& prefix) override {
        std::unique_lock guard(mutex_);
        unlocked_.wait(guard, [&] { return locked_.insert(prefix).second; });
        return {nullptr, [this, prefix](void*) {
                    const std::scoped_lock leaving(mutex_);
                    locked_.erase(prefix);
                    unlocked_.notify_all();
                }};
    }

    bool is_locked(const std::string& prefix) override {
        const std::scoped_lock guard(mutex_);
        return locked_.contains(prefix);
    }

private:
    static std::unexpected<std::string> missing(const std::string& key) { return failed("{} is not stored", key); }

    const Clock& clock_;
    Path scratch_;
    Catalogue catalogue_;
    BucketObjects objects_;
    std::mutex mutex_;
    std::condition_variable unlocked_;
    std::set<std::string> locked_;
};

}  // namespace

std::unique_ptr<BlobStore> open_bucket_blobs(const Storage& storage, const Clock& clock) {
    return std::make_unique<BucketBlobStore>(storage, clock);
}

}  // namespace ciorch::store
