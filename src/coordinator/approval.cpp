#include <algorithm>

#include "ciorch/coordinator/coordinator.hpp"

namespace ciorch::coordinator {

bool Approval::covers(const store::CellRecord& cell) const {
    return equals_ignoring_case(cell.environment, environment) && job_of(cell) == job;
}

std::string Approval::job_of(const store::CellRecord& cell) {
    // The key has the parts of the id, each followed by its matrix values if it has any.
    const Strings parts = split(cell.cell, '/');
    auto end = parts.begin();
    for (const std::string& id : split(cell.id, '/')) {
        end = std::ranges::find(end, parts.end(), id);
        if (end != parts.end()) ++end;
    }
    return join({parts.begin(), end}, "/");
}

}  // namespace ciorch::coordinator
