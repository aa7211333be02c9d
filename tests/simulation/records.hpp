// Which records a job must leave.
#pragma once

#include <algorithm>

#include "ledger.hpp"

namespace ciorch::simulation {

/// The cells of the level's job whose combinations start with `axis`, with those of the workflows that they call.
/// Throws Violation unless the store has a result for each.
inline std::vector<Level> ended_cells(const RunHistory& run, Level level, const std::string& axis = {}) {
    std::vector<Level> cells;
    // A job that ends as a whole has one cell.
    const bool is_whole = run.cells.contains(level.prefix + level.job->id);
    for (const std::string& combination : is_whole ? Strings{""} : level.job->combinations) {
        if (!is_whole && !combination.starts_with(axis)) continue;
        level.combination = combination;
        const auto found = run.cells.find(level.key());
        if (found == run.cells.end() && level.job->callee) {
            for (const JobBlueprint& job : level.job->callee->jobs)
                std::ranges::move(ended_cells(run, {level.job->callee.get(), &job, level.key() + "/"}),
                                  std::back_inserter(cells));
            continue;
        }
        require(found != run.cells.end() && found->second.conclusion, "{} should have ended by now", level.key());
        cells.push_back(level);
    }
    return cells;
}

inline bool counts_as_success(const JobBlueprint& job, Conclusion conclusion) {
    return conclusion == Conclusion::success || (conclusion == Conclusion::failure && job.continues_on_error);
}

}  // namespace ciorch::simulation
