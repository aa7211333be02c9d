#pragma once

#include <map>

#include "../changed_runs.hpp"
#include "../last_problem.hpp"
#include "../worker_services.hpp"
#include "pending_deliveries.hpp"

namespace ciorch::server {

/// Brings a repository's commit statuses in line with its runs. The store is its queue: a run
/// keeps the follow-up, with what has been posted for it, until all is posted of its end.
class StatusReporter {
public:
    StatusReporter(const WorkerServices& services, std::string repository);

    /// These are for any thread.
    void note_run(store::RunId run);
    void retry();
    std::string problem() const { return problem_.text(); }

private:
    Duration now() const { return services_.repos.clock.monotonic(); }
    Duration work();
    void queue_changed_commits();
    void report_first(forge::Kind forge);
    /// For all runs of the commit that have the follow-up. Gives false when the rest has to wait.
    bool report(forge::Kind forge, const std::string& commit);
    forge::Posted::Outcome post(const forge::CommitStatus& status);

    const WorkerServices& services_;
    std::string repository_;
    ChangedRuns unreported_;
    PendingDeliveries deliveries_{services_.repos.registry, repository_};
    /// Those of the runs that have changed.
    std::set<std::string> commits_;
    /// Those commits, by how often each has failed. The forge may turn one down for good, as on a branch that GitLab
    /// protects from the token, and that must hold up no other.
    std::multimap<int, std::string> queue_;
    LastProblem problem_{repository_ + ": commit statuses wait: ", repository_ + ": commit statuses work again"};
    /// The end of the pause that the forge has asked for.
    std::atomic<Duration> not_before_ = Duration::zero();
    /// The least value while the last try has not failed.
    Duration failed_at_ = Duration::min();
    /// Kept for its connection, until the repository's settings change.
    std::unique_ptr<forge::Api> api_;
    std::atomic<bool> has_new_settings_ = true;
    os::RecurringTask task_;
};

}  // namespace ciorch::server
