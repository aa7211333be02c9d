#include "counterparts.hpp"

#include <algorithm>

namespace ciorch::report {
namespace {

workflow::Pairs sorted_axes(const Table& table) {
    auto axes = table.axes;
    std::ranges::sort(axes);
    return axes;
}

/// Without the jobs that called its workflow.
std::string_view own_job_id(const Table& table) {
    return std::string_view(table.job).substr(table.job.rfind('/') + 1);
}

}  // namespace

void Counterparts::add(const Table& table) {
    Group& group = groups_[sorted_axes(table)];

    group.by_cell.try_emplace(table.cell, &table);
    if (const auto [entry, is_first] = group.by_job.try_emplace(table.job, &table); !is_first) entry->second = nullptr;
    if (const auto [entry, is_first] = group.by_own_id.try_emplace(own_job_id(table), &table); !is_first)
        entry->second = nullptr;
}

const Table* Counterparts::of(const Table& table) const {
    const auto found = groups_.find(sorted_axes(table));
    if (found == groups_.end()) return nullptr;
    const Group& group = found->second;
    if (const auto cell = group.by_cell.find(table.cell); cell != group.by_cell.end()) return cell->second;
    if (const auto job = group.by_job.find(table.job); job != group.by_job.end()) return job->second;
    const auto called = group.by_own_id.find(own_job_id(table));
    return table.spec.baseline.workflow.empty() || called == group.by_own_id.end() ? nullptr : called->second;
}

const Table* counterpart_of(const Table& table, const std::vector<Table>& baseline) {
    Counterparts counterparts;
    for (const auto& other : baseline) {
        if (std::ranges::is_permutation(table.axes, other.axes)) counterparts.add(other);
    }
    return counterparts.of(table);
}

}  // namespace ciorch::report
