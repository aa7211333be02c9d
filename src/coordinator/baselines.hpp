#pragma once

#include "ciorch/coordinator/request.hpp"
#include "ciorch/report/table.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::coordinator {

/// The table of the run `baseline` that stands for `own`, of which only the specification, cell, job and axes matter.
/// Throws Error.
std::optional<report::Table> find_counterpart(store::RunStore& store, store::RunId baseline, const report::Table& own);

/// As JobStorage::find_baseline() for a job of the run.
protocol::Baseline answer_baseline_query(store::RunStore& store, store::RunId run, const Grant& grant,
                                         const protocol::BaselineQuery& query, const protocol::Assignment& assignment);

}  // namespace ciorch::coordinator
