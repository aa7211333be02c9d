#pragma once

#include "ciorch/os/thread_pool.hpp"

#include "../problem.hpp"
#include "../run_queue.hpp"
#include "standing_triggers.hpp"

namespace ciorch::server {

/// Turns one repository's deliveries into runs, in their order and on a thread of its own, and makes those for polling,
/// schedules and `workflow_run`. For other threads than the loop's, but for wake() and note_run().
class Intake {
public:
    Intake(const Core& core, std::string repository);

    /// There is a new delivery.
    void wake() { chore_.wake(); }
    /// The repository's settings have changed, so what has failed is worth another try.
    void retry();
    /// Its status has changed.
    void note_run(store::RunId run);
    /// Works off the deliveries in this thread, as far as that goes now.
    void work_now();

    std::string problem() const { return problem_.text(); }
    /// 0 when this daemon has not yet.
    Timestamp fetched_at() const { return fetched_at_; }

private:
    Duration work();
    Duration work_on(const Repository& repository);
    void fetch(const git::Repository& mirror, bool learn_default_branch);
    /// False when one has to wait.
    bool take_deliveries(const Repository& repository, const git::Repository& mirror);
    void take(const Repository& repository, const git::Repository& mirror, store::Delivery& delivery);
    void poll(const Repository& repository, const git::Repository& mirror);
    void report(const std::string& problem);

    const Core& core_;
    std::string repository_;
    std::mutex mutex_;
    StandingTriggers triggers_;
    bool has_triggers_ = false;
    RunQueue unannounced_;
    Problem problem_;
    std::atomic<Timestamp> fetched_at_ = 0;
    std::atomic<Duration> next_poll_ = Duration::zero();
    /// Until then the forge is not to be asked for its pull requests. GitHub may ban who goes on.
    std::atomic<Duration> next_listing_ = Duration::zero();
    /// The newest delivery that had come when the last fetch for one began.
    store::DeliveryId fetched_through_ = 0;
    /// On the monotonic clock.
    Duration made_at_ = os::monotonic_now();
    /// Of the delivery that is first in line.
    int failures_ = 0;
    os::ThreadPool thread_{1};
    os::RecurringTask chore_{thread_, [this] { return work(); }};
};

}  // namespace ciorch::server
