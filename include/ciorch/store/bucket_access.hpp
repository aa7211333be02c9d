#pragma once

#include "ciorch/net/signed_transfer.hpp"
#include "ciorch/store/blob_store.hpp"

namespace ciorch::store {

/// What a BlobStore with a bucket can do besides. For any thread. All of it throws Error.
class BucketAccess {
public:
    virtual ~BucketAccess() = default;

    /// For a client that is to fetch it from the bucket. Unset when it is missing, too small to be worth that, or when
    /// the settings do not allow it. `disposition` is the header for a browser.
    virtual std::optional<net::RemoteObject> locate(const std::string& key, const std::string& disposition) = 0;

    // A client's upload, which only its `owner` can go on with, and any server can serve. Call these in their order.
    /// Returns the object's name, or nothing when the settings do not allow it.
    virtual std::string begin_upload(const std::string& owner, std::uint64_t size) = 0;
    /// As a net::PartSigner.
    virtual Strings sign_parts(const std::string& owner, const std::string& object, std::size_t first) = 0;
    virtual void finish_upload(const std::string& owner, const std::string& object, const Strings& tags,
                               const std::string& checksum) = 0;
    virtual BlobStore::Draft uploaded(const std::string& owner, const std::string& object) = 0;

    // The leader does these now and then.
    /// A log grows in the database. This moves what is large there, or has not grown for that long.
    virtual void move_logs(Duration idle) = 0;
    /// With the uploads that were given up. An object goes once an earlier call, at least that long ago, has found it
    /// unused. Returns how many have gone.
    virtual std::size_t remove_unused_objects(Duration grace) = 0;
    /// Throws unless the bucket answers, and is the database's own.
    virtual void probe() = 0;
};

}  // namespace ciorch::store
