// What the cells and reports of a run come to.
#pragma once

#include <span>

#include "ciorch/report/results.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::coordinator {

/// For each job of several cells of which one has failed.
std::vector<report::Attribution> attribute_jobs(std::span<const store::CellRecord> cells);

/// A sentence for each job that is a sample.
Strings describe_samples(const store::RunRecord& run);

struct ResultsOptions {
    /// Otherwise only those that have failed or were flaky.
    bool all_tests = false;
    /// In place of the baselines that the cells were compared with.
    std::optional<store::RunId> against;
};

/// A report that cannot be read is a note.
report::Results results_of(store::RunStore& store, const store::RunRecord& run,
                           std::span<const store::CellRecord> cells, const ResultsOptions& options = {});

/// Results::attribution alone.
std::vector<report::Attribution> attribution_of(store::RunStore& store, const store::RunRecord& run,
                                                std::span<const store::CellRecord> cells);

/// Makes it the run that later ones are compared with. Throws Error when it cannot be one.
void accept_baseline(store::RunStore& store, store::RunRecord& run, const std::string& acceptor);

}  // namespace ciorch::coordinator
