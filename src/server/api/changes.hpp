#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>

#include "ciorch/store/home.hpp"

namespace ciorch::server {

/// Tells the threads that stream events which runs the store has more of. For any thread.
class Changes {
public:
    void note(store::RunId run);
    std::uint64_t position() const;
    /// The runs that have changed since `position`, which it moves on; none when the time passes first.
    std::set<store::RunId> await(std::uint64_t& position, Duration patience) const;

private:
    mutable std::mutex mutex_;
    mutable std::condition_variable changed_;
    /// The last ones.
    std::deque<store::RunId> runs_;
    std::uint64_t count_ = 0;
};

}  // namespace ciorch::server
