#pragma once

#include "../changed_runs.hpp"
#include "../last_problem.hpp"
#include "../worker_services.hpp"
#include "branch_triggers.hpp"

namespace ciorch::server {

/// Turns one repository's deliveries into runs, and makes those for polling, schedules and `workflow_run`. The
/// deliveries of one ref or pull request stay in their order, and pass another's that has to wait. For other threads
/// than the loop's, but for wake() and note_run().
class DeliveryProcessor {
public:
    DeliveryProcessor(const WorkerServices& services, std::string repository);

    /// There is a new delivery.
    void wake() { task_.wake(); }
    /// The repository's settings have changed, so what has failed is worth another try.
    void retry();
    /// Its status has changed.
    void note_run(store::RunId run);
    /// Processes the deliveries in this thread, as far as that goes now.
    void work_now();

    std::string problem() const { return problem_.text(); }
    /// 0 when this daemon has not yet.
    Timestamp fetched_at() const { return fetched_at_; }

private:
    /// A pending delivery that has been looked at.
    struct Waiting {
        std::string ref;
        int failures = 0;
        /// On the monotonic clock.
        Duration not_before{};
    };

    Duration now() const { return services_.repos.clock.monotonic(); }
    Duration work();
    Duration work_on(const Repository& repository);
    void fetch(const git::Repository& mirror, bool learn_default_branch);
    /// False when the repository cannot be fetched, so that all have to wait.
    bool take_deliveries(const Repository& repository, const git::Repository& mirror);
    /// Brings the mirror up to date for it.
    void fetch_for(const git::Repository& mirror, const store::Delivery& delivery, const expr::Value& payload,
                   bool is_retry);
    void take(const Repository& repository, const git::Repository& mirror, store::Delivery& delivery,
              const expr::Value& payload);
    /// Records why it has failed, and returns whether it is to be tried again.
    bool postpone(store::Delivery& delivery, const std::exception& error, bool is_outage);
    void poll(const Repository& repository, const git::Repository& mirror);

    const WorkerServices& services_;
    std::string repository_;
    std::mutex mutex_;
    BranchTriggers triggers_{services_};
    bool has_triggers_ = false;
    ChangedRuns unannounced_;
    LastProblem problem_{repository_ + ": ", repository_ + ": it works again"};
    std::atomic<Timestamp> fetched_at_ = 0;
    std::atomic<Duration> next_poll_ = Duration::zero();
    /// Until then the forge is not to be asked for its pull requests. GitHub may ban who goes on.
    std::atomic<Duration> next_listing_ = Duration::zero();
    /// The newest delivery that had come when the last fetch for one began.
    store::DeliveryId fetched_through_ = 0;
    /// On the monotonic clock.
    Duration made_at_ = now();
    std::map<store::DeliveryId, Waiting> waiting_;
    std::atomic<bool> has_new_settings_ = false;
    /// In a row, of those that hold up all deliveries.
    int failures_ = 0;
    os::RecurringTask task_;
};

}  // namespace ciorch::server
