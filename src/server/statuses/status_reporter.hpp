#pragma once

#include <map>

#include "ciorch/os/thread_pool.hpp"

#include "../core.hpp"
#include "../problem.hpp"
#include "../run_queue.hpp"
#include "pending_deliveries.hpp"

namespace ciorch::server {

/// Brings a repository's commit statuses in line with its runs, on a thread of its own. The store is its queue: a run
/// keeps the duty, with what has been posted for it, until all is posted of its end.
class StatusReporter {
public:
    StatusReporter(const Core& core, std::string repository);

    /// These are for any thread.
    void note_run(store::RunId run);
    void retry();
    std::string problem() const { return problem_.text(); }

private:
    Duration work();
    void sort_out_noted();
    void report_first(forge::Kind forge);
    /// For all runs of the commit that have the duty. Gives false when the rest has to wait.
    bool report(forge::Kind forge, const std::string& commit);
    forge::Posted::Outcome post(const forge::CommitStatus& status);
    void note_problem(const std::string& problem);

    const Core& core_;
    std::string repository_;
    RunQueue unreported_;
    PendingDeliveries deliveries_;
    /// Those of the runs that have changed.
    std::set<std::string> commits_;
    /// Those commits, by how often each has failed. The forge may turn one down for good, as on a branch that GitLab
    /// protects from the token, and that must hold up no other.
    std::multimap<int, std::string> queue_;
    Problem problem_;
    /// The end of the pause that the forge has asked for.
    std::atomic<Duration> not_before_ = Duration::zero();
    /// The least value while the last try has not failed.
    Duration failed_at_ = Duration::min();
    /// Kept for its connection, until the repository's settings change.
    std::unique_ptr<forge::Api> api_;
    std::atomic<bool> has_new_settings_ = true;
    os::ThreadPool thread_{1};
    os::RecurringTask chore_{thread_, [this] { return work(); }};
};

}  // namespace ciorch::server
