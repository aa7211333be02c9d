#pragma once

#include "../worker_services.hpp"

namespace ciorch::server {

/// The triggers of a repository's default branch for which the daemon makes the events itself: `schedule` and
/// `workflow_run`. For one thread at a time. All of it throws Error.
class BranchTriggers {
public:
    explicit BranchTriggers(const WorkerServices& services) : services_(services) {}

    /// Reads them again from the mirror.
    void refresh(const git::Repository& mirror);
    /// Adds a delivery for each schedule that has been due since the last call, even in an earlier daemon, and once
    /// however often. No due time fires twice. Returns the time until the next call.
    Duration fire_schedules(const Repository& repository);
    /// Adds the `workflow_run` deliveries that the run's status calls for.
    void announce(const Repository& repository, const store::RunRecord& run) const;

private:
    void fire_if_due(const Repository& repository, const std::string& path, const workflow::Schedule& schedule,
                     Timestamp now) const;

    const WorkerServices& services_;
    std::string default_branch_;
    std::string commit_;
    /// With their workflows' paths.
    std::vector<std::pair<std::string, workflow::Schedule>> schedules_;
    std::vector<std::shared_ptr<const workflow::Workflow>> followers_;
    Timestamp checked_at_ = 0;
};

}  // namespace ciorch::server
