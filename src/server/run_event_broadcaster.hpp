#pragma once

#include "api/run_feed.hpp"
#include "repository_workers.hpp"

namespace ciorch::server {

/// Passes what the coordinator has done on to the repositories' workers, the followers of runs, and the metrics.
class RunEventBroadcaster final : public coordinator::Observer {
public:
    RunEventBroadcaster(Counters& counters, RepositoryWorkers& workers, RunFeed& feed)
        : counters_(counters), workers_(workers), feed_(feed) {}

    void warn(const std::string& message) override;
    void run_saved(const store::RunRecord& run) override;
    void run_finished(const store::RunRecord& run, const coordinator::Cells& cells, const std::string& misuse) override;

private:
    struct Progress {
        Status status;
        bool is_approved;
        std::ptrdiff_t ended_jobs;

        bool operator==(const Progress&) const = default;
    };

    Counters& counters_;
    RepositoryWorkers& workers_;
    RunFeed& feed_;
    std::map<store::RunId, Progress> progress_;
};

}  // namespace ciorch::server
