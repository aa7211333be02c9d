#include "cell_choice.hpp"

#include <algorithm>

#include "ciorch/base/glob.hpp"

namespace ciorch::cli {

std::vector<store::CellRecord> choose_cells(std::vector<store::CellRecord> cells, const std::string& job) {
    const bool is_key = std::ranges::count(cells, job, &store::CellRecord::cell) > 0;
    std::erase_if(cells, [&](const store::CellRecord& cell) {
        if (job.empty() || cell.cell == job) return false;
        return is_key || !(matches_wildcard(job, cell.id) || matches_wildcard(job, cell.cell) ||
                           cell.id.starts_with(job + "/") || cell.name == job);
    });
    return cells;
}

void refuse_job(const std::vector<store::CellRecord>& cells, const std::string& job) {
    throw Error("the run has no job or cell '{}'{}", job, suggest(job, map_items(cells, &store::CellRecord::cell)));
}

}  // namespace ciorch::cli
