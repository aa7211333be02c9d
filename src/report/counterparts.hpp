#pragma once

#include <map>

#include "ciorch/report/table.hpp"

namespace ciorch::report {

/// Answers counterpart_of() for many tables.
class Counterparts {
public:
    /// `table` must outlive this.
    void add(const Table& table);
    const Table* of(const Table& table) const;

private:
    /// A pointer is null where several tables fit.
    struct Group {
        std::map<std::string_view, const Table*> by_cell;
        std::map<std::string_view, const Table*> by_job;
        std::map<std::string_view, const Table*> by_own_id;
    };

    /// By sorted axes.
    std::map<workflow::Pairs, Group> groups_;
};

}  // namespace ciorch::report
