#pragma once

#include "ciorch/forge/api.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::server {

struct JobStatus {
    forge::State state;
    std::string description;
};

/// `cells` are all of the run's, and are needed only for a job that has ended.
JobStatus status_of(const store::RunRecord& run, const store::JobOutline& job,
                    const std::function<const std::vector<store::CellRecord>&()>& cells);
/// To end the description of a success, since a row that only the baseline has fails no cell. Empty when there is none.
std::string describe_missing_rows(store::RunStore& store, const store::RunRecord& run, const store::JobOutline& job,
                                  const std::vector<store::CellRecord>& cells);

}  // namespace ciorch::server
