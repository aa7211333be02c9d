#include "ciorch/report/counterparts.hpp"

#include "ciorch/report/table.hpp"

namespace ciorch::report {

const Table* counterpart_of(const Table& table, const std::vector<Table>& baseline) {
    Counterparts<Table, &Table::job> counterparts;
    for (const auto& other : baseline) {
        if (std::ranges::is_permutation(table.axes, other.axes)) counterparts.add(other);
    }
    return counterparts.of(table, !table.spec.baseline.workflow.empty());
}

}  // namespace ciorch::report
