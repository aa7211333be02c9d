#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "ciorch/base/clock.hpp"
#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/store/bucket_access.hpp"

namespace ciorch::store {

/// For each repository. The defaults are GitHub's.
struct CacheLimits {
    std::uint64_t size = std::uint64_t{10} << 30U;
    double idle_days = 7;
};
BOOST_DESCRIBE_STRUCT(CacheLimits, (), (size, idle_days))

/// One repository's cache entries, which any number of processes may use at once. An entry never changes. All of it
/// throws Error.
class Caches {
public:
    static Caches of_repository(BlobStore& blobs, const Clock& clock, std::string_view repository);
    /// Those of all repositories.
    static std::vector<Caches> all(BlobStore& blobs, const Clock& clock);

    /// `scopes` are refs, in the order of preference. A damaged entry is removed and passed over.
    std::optional<protocol::CacheHit> find(const Strings& scopes, const Strings& keys, const Strings& versions) const;
    /// Where the same entry is in the bucket. Unset when there is none, or BucketAccess::locate() gives nothing.
    std::optional<std::pair<protocol::CacheEntry, net::RemoteObject>> locate(const Strings& scopes, const Strings& keys,
                                                                             const Strings& versions) const;
    bool has(const std::string& scope, const protocol::CacheEntry& entry) const;
    /// False when there is one already. It evicts others when the limits call for that.
    bool add(const std::string& scope, const protocol::CacheEntry& entry, int file, const CacheLimits& limits) const;
    /// The same for a draft that has its checksum.
    bool add(const std::string& scope, const protocol::CacheEntry& entry, const BlobStore::Draft& draft,
             const CacheLimits& limits) const;
    /// Removes the idle entries, then the least recently used. Returns the bytes freed.
    std::uint64_t evict(const CacheLimits& limits) const;

private:
    Caches(BlobStore& blobs, const Clock& clock, std::string prefix)
        : blobs_(blobs), clock_(clock), prefix_(std::move(prefix)) {}

    std::string key_of(std::string_view stem, std::string_view extension) const;
    /// Of the entries whose keys may start with one of `keys`.
    std::set<std::string> stems_for(const Strings& keys) const;
    struct Match;
    /// The best first.
    std::vector<Match> matches(const Strings& scopes, const Strings& keys, const Strings& versions) const;
    /// These two need the lock.
    void remove(std::string_view stem) const;
    std::uint64_t sweep(const CacheLimits& limits) const;

    BlobStore& blobs_;
    const Clock& clock_;
    std::string prefix_;
};

}  // namespace ciorch::store
