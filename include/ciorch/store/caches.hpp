#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ciorch/protocol/supplies.hpp"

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
    static Caches of_repository(const Path& root, std::string_view repository);
    explicit Caches(Path folder) : folder_(std::move(folder)) {}

    /// `scopes` are refs, in the order of preference. A damaged entry is removed and passed over.
    std::optional<protocol::CacheHit> find(const Strings& scopes, const Strings& keys, const Strings& versions) const;
    bool has(const std::string& scope, const protocol::CacheEntry& entry) const;
    /// False when there is one already.
    bool add(const std::string& scope, const protocol::CacheEntry& entry, int file) const;
    /// Removes the idle entries, then the least recently used. Returns the bytes freed.
    std::uint64_t evict(const CacheLimits& limits) const;

private:
    Path stem_of(const std::string& scope, const protocol::CacheEntry& entry) const;

    Path folder_;
};

}  // namespace ciorch::store
