#pragma once

// A snapshot is on the disk of the server that has made it. With a bucket it is stored as blobs too, so that another
// server can go on with its runs. All of it throws Error.

#include <set>

#include "ciorch/coordinator/request.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::coordinator {

/// Of the blobs that hold the stored sources.
constexpr const char* transfers_prefix = "transfers";

/// Stores the request's snapshot, unless it has none or that is stored already. The caller holds protect_sources().
void share_source(store::BlobStore& blobs, const RunRequest& request);

/// The folder of a Grant::source on this machine, which it unpacks if need be. That lasts while `guard` is held, which
/// it then takes. A source that is not stored keeps its path.
Path find_source(store::RunStore& store, const std::string& source, os::Fd& guard);

/// Finds the stored sources that no run needs. Only the last keep() and remove() need the lock of the sources.
class UnusedSharedSources {
public:
    explicit UnusedSharedSources(store::BlobStore& blobs);

    /// Those that it has been given before cost nothing.
    void keep(const std::set<Path>& sources);
    void remove() const;

private:
    store::BlobStore& blobs_;
    Strings stored_;
    std::set<std::string> looked_up_;
    std::set<std::string> needed_;
};

}  // namespace ciorch::coordinator
