#pragma once

#include "ciorch/store/blob_store.hpp"

namespace ciorch::server {

/// Copies blobs between two stores, and reads each back. Large ones with the same bytes, as a rerun has them, share
/// their room in the copy too.
class BlobCopier {
public:
    BlobCopier(store::BlobStore& from, store::BlobStore& to) : from_(from), to_(to) {}

    /// Makes those below `prefix` the same, times included. It passes over one that has the right size and time
    /// already, since a blob gets its time only once it is checked. `note` is told the size of each. Throws Error.
    void copy_all(const std::string& prefix, const std::function<void(std::uint64_t)>& note);

private:
    void copy(const std::string& key);
    void put(const std::string& key, int original);

    store::BlobStore& from_;
    store::BlobStore& to_;
    /// From the SHA-256 of a large blob to the key of its copy.
    StringMap copies_;
};

}  // namespace ciorch::server
