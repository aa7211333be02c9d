#pragma once

#include "bisect/bisector.hpp"
#include "statuses/check_reporter.hpp"
#include "statuses/status_reporter.hpp"
#include "triggers/delivery_processor.hpp"

namespace ciorch::server {

/// The recurring work of one repository.
struct RepositoryWorker {
    StatusReporter statuses;
    CheckReporter checks;
    DeliveryProcessor deliveries;
    Bisector bisections;

    /// The repository's settings have changed, so what has failed is worth another try.
    void retry();
    /// Of commit statuses, or else of check runs.
    std::string status_problem() const { return statuses.problem().empty() ? checks.problem() : statuses.problem(); }
};

/// A worker for each repository. Only note_run() and note_cells() are for the loop's thread too.
class RepositoryWorkers {
public:
    explicit RepositoryWorkers(WorkerServices services) : services_(services) {}

    /// Starts or ends that of the repository, as the registry says. It waits for the work of one that ends.
    void refresh(const std::string& repository);
    /// Waits for the work of all.
    void clear();
    /// Null when there is none.
    std::shared_ptr<RepositoryWorker> find(const std::string& repository) const;
    /// The store has more of the run's status, approval or jobs' conclusions.
    void note_run(const store::RunRecord& run, bool has_new_status);
    /// The store may have more of its cells.
    void note_cells(const store::RunRecord& run);

private:
    WorkerServices services_;
    std::mutex refresh_mutex_;
    mutable std::mutex mutex_;
    std::map<std::string, std::shared_ptr<RepositoryWorker>> workers_;
};

}  // namespace ciorch::server
