#pragma once

#include <mutex>
#include <set>

#include "ciorch/store/run_store.hpp"

namespace ciorch::server {

/// The runs that have changed since a thread last handled them. For any thread.
class ChangedRuns {
public:
    explicit ChangedRuns(const std::vector<store::RunId>& runs) : runs_(runs.begin(), runs.end()) {}

    void add(store::RunId run) {
        const std::scoped_lock lock(mutex_);
        runs_.insert(run);
    }

    /// Oldest first, until `handle` throws, which leaves that run in the queue.
    void process(const std::function<void(store::RunId)>& handle) {
        while (const auto run = take()) {
            try {
                handle(*run);
            } catch (...) {
                add(*run);
                throw;
            }
        }
    }

private:
    std::optional<store::RunId> take() {
        const std::scoped_lock lock(mutex_);
        return runs_.empty() ? std::nullopt : std::optional(runs_.extract(runs_.begin()).value());
    }

    std::mutex mutex_;
    std::set<store::RunId> runs_;
};

}  // namespace ciorch::server
