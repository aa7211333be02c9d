#include "ciorch/report/reference.hpp"

#include <algorithm>

#include "columns.hpp"
#include "compare.hpp"

namespace ciorch::report {
namespace {

/// Keys that hold a date or a commit never come back, and would pile up for ever.
constexpr std::size_t most_absent_rows = 1000;

void copy_value(const Row& from, std::size_t place, Row& to, std::size_t metric) {
    to.values[metric] = from.values[place];
    (*to.runs)[metric] = (*from.runs)[place];
}

/// In these two, `old_metrics` has for each metric of the new table its place in the earlier one.
Row with_new_metrics(const Row& old, const Places& old_metrics) {
    Row row;
    row.values.resize(old_metrics.size());
    row.runs.emplace(old_metrics.size());
    for (std::size_t m = 0; m < old_metrics.size(); ++m) {
        if (old_metrics[m]) copy_value(old, *old_metrics[m], row, m);
    }
    return row;
}

void carry_anchors(Reference& made, std::size_t row, const Row& old_anchors, const Places& old_metrics) {
    Row& values = made.table.rows[row];
    Row& anchors = made.anchors[row];
    for (std::size_t m = 0; m < old_metrics.size(); ++m) {
        if (!old_metrics[m]) continue;
        const std::optional<Quantity>& anchor = old_anchors.values[*old_metrics[m]];
        const std::optional<Quantity>& value = values.values[m];
        workflow::Metric metric = made.table.spec.metrics[m];
        if (!anchor || compare_values(value, anchor, metric).change == Change::better) continue;
        copy_value(old_anchors, *old_metrics[m], anchors, m);
        // A tolerance is meant in the unit that the table has now.
        if (const auto number = value ? in_unit(*anchor, value->unit) : std::nullopt)
            anchors.values[m] = Quantity{static_cast<double>(*number), value->unit};
        metric.tolerance = 0;
        if (compare_values(value, anchor, metric).change == Change::worse) copy_value(anchors, m, values, m);
    }
}

}  // namespace

Reference make_reference(const Table& table, std::int64_t run, const std::optional<Reference>& earlier) {
    Reference made{table};
    for (Row& row : made.table.rows) {
        row.runs.emplace(row.values.size(), run);
        made.anchors.push_back({.values = row.values, .runs = row.runs});
    }
    const auto matches = earlier ? match_rows(table, earlier->table) : std::nullopt;
    if (!matches) return made;

    const Places old_metrics =
        map_items(table.spec.metrics, [&](const auto& each) { return find_value(earlier->table, each.name); });
    const Places old_columns = places_of(earlier->table, table.columns);
    std::vector<bool> is_present(earlier->table.rows.size());
    for (std::size_t row = 0; row < matches->size(); ++row) {
        if (const auto old_row = (*matches)[row]) {
            carry_anchors(made, row, earlier->anchors[*old_row], old_metrics);
            is_present[*old_row] = true;
        }
    }
    // Those that have been absent longest come last, and so are the ones to go.
    const std::size_t most_rows = std::max(is_present.size(), table.rows.size() + most_absent_rows);
    for (std::size_t old_row = 0; old_row < is_present.size() && made.table.rows.size() < most_rows; ++old_row) {
        if (is_present[old_row]) continue;
        const Row& old = earlier->table.rows[old_row];
        made.table.rows.emplace_back(with_new_metrics(old, old_metrics)).texts = texts_at(old, old_columns);
        made.anchors.push_back(with_new_metrics(earlier->anchors[old_row], old_metrics));
    }
    return made;
}

}  // namespace ciorch::report
