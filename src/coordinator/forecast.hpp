#pragma once

#include <map>

#include "ciorch/store/records.hpp"

namespace ciorch::coordinator {

/// What a workflow's earlier runs lead one to expect of its cells.
class Forecast {
public:
    explicit Forecast(const std::vector<store::CellHistory>& histories);

    /// `job` is as CellRecord::id. A cell that is new takes as long as its job's longest.
    Duration of_cell(const std::string& cell, const std::string& job) const;
    Duration of_job(const std::string& job) const;
    Strings environments_of(const std::string& cell) const;

private:
    std::map<std::string, store::CellHistory> by_cell_;
    /// For a job that calls a workflow, the longest cell of that.
    std::map<std::string, Duration> longest_;
};

/// What a cell that has run has left ready on its agent.
Strings environments_left_by(const store::CellRecord& cell);
store::CellHistory history_of(const store::CellRecord& cell);

}  // namespace ciorch::coordinator
