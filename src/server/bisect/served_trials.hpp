#pragma once

#include "../worker_services.hpp"
#include "records.hpp"

namespace ciorch::server {

/// Thrown when the search has to wait for its last trial.
class TrialIsRunning : public std::exception {};
/// Thrown when somebody has cancelled a trial.
class TrialIsCancelled : public Error {
public:
    using Error::Error;
};

/// One pass of a search that the server drives. It answers from the trials that the record has, and starts the first
/// that is missing. So a search needs no thread while it waits, and goes on after a restart.
class ServedTrials : public coordinator::Trials {
public:
    /// All must outlive it. It adds to the record's trials.
    ServedTrials(const WorkerServices& services, const Repository& repository, BisectionRecord& record,
                 const store::CellRecord& cell)
        : services_(services), repository_(repository), record_(record), cell_(cell) {}

    coordinator::Trial run_on(const std::string& commit) override;
    report::Results results(store::RunId run, const coordinator::ResultsOptions& options) override;

private:
    store::RunRecord existing_run(store::RunId id) const;
    coordinator::Launch launch_on(const std::string& commit) const;
    TrialRecord start(const std::string& commit) const;

    const WorkerServices& services_;
    const Repository& repository_;
    BisectionRecord& record_;
    const store::CellRecord& cell_;
    /// How many trials of each commit this pass has been given.
    std::map<std::string, std::size_t> given_;
};

/// The commit that a run's author has pushed. That of a pull request's run is a merge of this one.
std::string pushed_commit(const expr::Value& github);

}  // namespace ciorch::server
