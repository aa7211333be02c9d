#pragma once

#include "../worker_services.hpp"
#include "records.hpp"

namespace ciorch::server {

/// Drives the bisections of one repository. For other threads than the loop's, but for wake().
class Bisector {
public:
    Bisector(const WorkerServices& services, std::string repository);

    /// Starts the first trial, and returns the record as it is stored. Returns nothing while a search for the same cell
    /// is running. Throws Error, and stores nothing, when the search cannot begin.
    std::optional<BisectionRecord> start(BisectionRecord record);
    /// Returns the record, whose last trial the caller is to cancel; nothing when no search is running. Throws Error.
    std::optional<BisectionRecord> cancel(const std::string& key, const std::string& reason);
    /// A trial may have ended.
    void wake() { task_.wake(); }

private:
    Duration work();
    /// Goes on until a trial has to run. Throws Error.
    void advance(BisectionRecord& record) const;
    void save(BisectionRecord& record) const;

    const WorkerServices& services_;
    std::string repository_;
    std::mutex mutex_;
    os::RecurringTask task_;
};

/// Of the run's cell with that key, with all its shards. Throws Error.
store::CellRecord whole_cell(store::RunStore& store, store::RunId run, const std::string& key);

/// Removes the bisections of runs that are gone.
void forget_bisections(store::Registry& registry, store::RunStore& store);

}  // namespace ciorch::server
