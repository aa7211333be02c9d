#pragma once

#include <atomic>

#include "ciorch/net/bucket.hpp"
#include "ciorch/net/download_cache.hpp"
#include "ciorch/store/bucket_access.hpp"

#include "catalogue.hpp"

namespace ciorch::store {

/// Keeps the bucket's objects in step with the catalogue.
class BucketObjects final : public BucketAccess {
public:
    BucketObjects(const Storage& storage, Catalogue& catalogue);

    /// These two give a piece that starts at 0.
    Piece upload(const std::string& bytes);
    Piece upload(int file);
    /// The offset is within the piece.
    std::string read(const Piece& piece, std::uint64_t offset, std::uint64_t size);
    os::Fd open(const Piece& piece);
    BlobStore::Draft draft_of(std::vector<Piece> pieces);
    /// Throws while the bucket is known to be away, or to be another. It asks nothing.
    void check_last_probe();

    std::optional<net::RemoteObject> locate(const std::string& key, const std::string& disposition) override;
    std::string begin_upload(const std::string& owner, std::uint64_t size) override;
    Strings sign_parts(const std::string& owner, const std::string& object, std::size_t first) override;
    void finish_upload(const std::string& owner, const std::string& object, const Strings& tags,
                       const std::string& checksum) override;
    BlobStore::Draft uploaded(const std::string& owner, const std::string& object) override;
    void move_logs(Duration idle) override;
    std::size_t remove_unused_objects(Duration grace) override;
    void probe() override;

private:
    enum class Ownership : std::uint8_t { unknown, own, other };

    /// Probes the bucket, unless it is known to be in order.
    void check_presence();
    ObjectRecord begin_parts(ObjectRecord object);
    void finish_parts(ObjectRecord& object, const Strings& tags);
    ObjectRecord object_of(const std::string& owner, const std::string& name);

    std::string mark_;
    Catalogue& catalogue_;
    net::Bucket bucket_;
    std::atomic<Ownership> ownership_ = Ownership::unknown;
    /// For looking into archives, which takes one call for each file.
    net::DownloadCache copies_;
};

std::unique_ptr<BlobStore> open_bucket_blobs(const Storage& storage, const Clock& clock);

}  // namespace ciorch::store
