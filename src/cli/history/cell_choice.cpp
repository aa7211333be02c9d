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

Strings keys_of(const std::vector<store::CellRecord>& cells) {
    Strings keys;
    for (const store::CellRecord& cell : cells) keys.push_back(cell.cell);
    return keys;
}

void refuse_job(const std::vector<store::CellRecord>& cells, const std::string& job) {
    throw Error("the run has no job or cell '{}'{}", job, suggest(job, keys_of(cells)));
}

}  // namespace ciorch::cli
