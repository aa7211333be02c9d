#pragma once

#include <cstdint>
#include <optional>

#include "ciorch/store/caches.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::coordinator {

struct Retention {
    store::CacheLimits caches;
    /// Since a run last used that commit.
    double action_days = 30;
    /// Empty to keep all runs.
    std::optional<double> run_days;
    bool spares_local_runs = false;
};

struct Reclaimed {
    std::uint64_t cache_bytes = 0;
    std::uint64_t artifact_bytes = 0;
    std::size_t actions = 0;
    std::size_t runs = 0;
    std::size_t snapshots = 0;
};

/// Safe beside runs in progress. Throws Error.
Reclaimed collect_garbage(store::RunStore& store, const Retention& retention);

/// Keeps collect_garbage() off the snapshots. Hold it from taking one until its run is recorded.
os::Fd protect_sources(const store::Home& home);

}  // namespace ciorch::coordinator
