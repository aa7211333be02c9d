#pragma once

#include <deque>

#include "ciorch/os/chore.hpp"

#include "core.hpp"
#include "run_queue.hpp"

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
    enum class Progress : std::uint8_t {
        done,
        /// The forge has asked for a pause.
        paused,
        /// For now, and maybe only for this commit, as on a branch that GitLab protects from the token.
        turned_down,
    };

    Duration work();
    void sort_out_noted();
    /// For the runs of one commit.
    Progress report(forge::Kind forge, const std::set<store::RunId>& ids);
    Progress post(const forge::CommitStatus& status);
    void pause_for(const std::string& problem, Duration asked);

    const Core& core_;
    std::string repository_;
    RunQueue unreported_;
    /// By their commits, each of which is in one of the two queues.
    std::map<std::string, std::set<store::RunId>> runs_;
    std::deque<std::string> waiting_;
    /// These come last, so that they hold up no others.
    std::deque<std::string> turned_down_;
    Problem problem_;
    std::atomic<Duration> not_before_ = Duration::zero();
    int failures_ = 0;
    /// Kept for its connection, until the repository's settings change.
    std::unique_ptr<forge::Api> api_;
    std::atomic<bool> has_new_settings_ = true;
    os::Chore chore_{[this] { return work(); }};
};

}  // namespace ciorch::server
