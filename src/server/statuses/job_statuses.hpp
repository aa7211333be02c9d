#pragma once

#include "ciorch/forge/api.hpp"
#include "ciorch/store/records.hpp"

namespace ciorch::server {

std::string status_name(const store::RunRecord& run, const store::JobOutline& job);
/// `cells` are all of the run's, and are needed only for a job that has ended.
forge::CommitStatus status_of(const store::RunRecord& run, const store::JobOutline& job,
                              const std::function<const std::vector<store::CellRecord>&()>& cells);

}  // namespace ciorch::server
