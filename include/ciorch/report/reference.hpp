#pragma once

#include "ciorch/report/table.hpp"

namespace ciorch::report {

/// What a cell's table is compared with. The baseline's table alone would not do: small declines would each pass, and a
/// row that the baseline lacks could come back with any value. The member names are the stored format.
struct Reference {
    /// The baseline's rows, each value replaced by its anchor where that is better, and then the rows that only earlier
    /// runs had.
    Table table;
    /// For each of those rows, with no texts. An anchor is the first value that was measured, and moves only to a value
    /// that is better by more than the tolerance.
    std::vector<Row> anchors;
};
BOOST_DESCRIBE_STRUCT(Reference, (), (table, anchors))

/// For the runs whose baseline is `run`, which has reported `table`. `earlier` is what that was compared with in its
/// turn; with none, all starts anew from `table`.
Reference make_reference(const Table& table, std::int64_t run, const std::optional<Reference>& earlier);

}  // namespace ciorch::report
