#pragma once

#include "ciorch/os/thread_pool.hpp"
#include "ciorch/server/settings.hpp"
#include "ciorch/store/bucket_access.hpp"

#include "last_problem.hpp"

namespace ciorch::server {

/// Watches the bucket, moves logs there, and deletes the objects that nothing uses. It has a thread of its own, since
/// each call may wait for a bucket that is away.
class BucketUpkeep {
public:
    BucketUpkeep(store::BucketAccess& bucket, const Settings& settings, const Clock& clock)
        : bucket_(bucket), settings_(settings), clock_(clock), task_(thread_, [this] { return work(); }) {}

    bool is_working() const { return problem_.text().empty(); }

private:
    Duration work();

    store::BucketAccess& bucket_;
    const Settings& settings_;
    const Clock& clock_;
    Duration next_removal_{};
    LastProblem problem_{"", "the bucket works again"};
    os::ThreadPool thread_{1};
    os::RecurringTask task_;
};

}  // namespace ciorch::server
