#pragma once

#include "statuses/status_reporter.hpp"
#include "triggers/intake.hpp"

namespace ciorch::server {

/// The threads of one repository.
struct Station {
    Station(const Core& core, const std::string& repository) : statuses(core, repository), intake(core, repository) {}

    StatusReporter statuses;
    Intake intake;
};

/// A station for each repository. Only note_run() is for the loop's thread too.
class Stations {
public:
    /// Starts and ends them as the registry says.
    void refresh(const Core& core);
    /// Waits for their threads.
    void clear();
    /// Null when there is none.
    std::shared_ptr<Station> find(const std::string& repository) const;
    /// The store has more of the run's status, approval or jobs' conclusions.
    void note_run(const store::RunRecord& run, bool has_new_status);

private:
    mutable std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Station>> stations_;
};

}  // namespace ciorch::server
