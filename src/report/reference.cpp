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

class ReferenceMaker {
public:
    ReferenceMaker(Reference& made, const Reference& earlier) : made_(made), earlier_(earlier) {
        for (const workflow::Metric& metric : made.table.spec.metrics)
            old_metrics_.push_back(find_value(earlier.table, metric.name));
        for (const std::string& column : made.table.columns)
            old_columns_.push_back(find_column(earlier.table.columns, column));
    }

    void carry_anchors(std::size_t row, std::size_t old_row) {
        Row& values = made_.table.rows[row];
        Row& anchors = made_.anchors[row];
        for (std::size_t m = 0; m < old_metrics_.size(); ++m) {
            if (!old_metrics_[m]) continue;
            const std::optional<Quantity>& anchor = earlier_.anchors[old_row].values[*old_metrics_[m]];
            const std::optional<Quantity>& value = values.values[m];
            workflow::Metric metric = made_.table.spec.metrics[m];
            if (!anchor || compare_values(value, anchor, metric).change == Change::better) continue;
            copy_value(earlier_.anchors[old_row], *old_metrics_[m], anchors, m);
            // A tolerance is meant in the unit that the table has now.
            if (const auto number = value ? in_unit(*anchor, value->unit) : std::nullopt)
                anchors.values[m] = Quantity{static_cast<double>(*number), value->unit};
            metric.tolerance = 0;
            if (compare_values(value, anchor, metric).change == Change::worse) copy_value(anchors, m, values, m);
        }
    }

    void carry_row(std::size_t old_row) {
        const Row& old = earlier_.table.rows[old_row];
        Row& row = made_.table.rows.emplace_back(with_new_metrics(old));
        for (const auto& place : old_columns_) row.texts.push_back(place ? old.texts[*place] : "");
        made_.anchors.push_back(with_new_metrics(earlier_.anchors[old_row]));
    }

private:
    Row with_new_metrics(const Row& old) const {
        Row row;
        row.values.resize(old_metrics_.size());
        row.runs.emplace(old_metrics_.size());
        for (std::size_t m = 0; m < old_metrics_.size(); ++m) {
            if (old_metrics_[m]) copy_value(old, *old_metrics_[m], row, m);
        }
        return row;
    }

    Reference& made_;
    const Reference& earlier_;
    /// For each metric and column of the new table, its place in the earlier one.
    Places old_metrics_;
    Places old_columns_;
};

}  // namespace

Reference make_reference(const Table& table, std::int64_t run, const std::optional<Reference>& earlier) {
    Reference made{table};
    for (Row& row : made.table.rows) {
        row.runs.emplace(row.values.size(), run);
        made.anchors.push_back({.values = row.values, .runs = row.runs});
    }
    const auto matches = earlier ? match_rows(table, earlier->table) : std::nullopt;
    if (!matches) return made;

    ReferenceMaker maker(made, *earlier);
    std::vector<bool> is_present(earlier->table.rows.size());
    for (std::size_t row = 0; row < matches->size(); ++row) {
        if (const auto old_row = (*matches)[row]) {
            maker.carry_anchors(row, *old_row);
            is_present[*old_row] = true;
        }
    }
    // Those that have been absent longest come last, and so are the ones to go.
    const std::size_t most_rows = std::max(is_present.size(), table.rows.size() + most_absent_rows);
    for (std::size_t old_row = 0; old_row < is_present.size() && made.table.rows.size() < most_rows; ++old_row) {
        if (!is_present[old_row]) maker.carry_row(old_row);
    }
    return made;
}

}  // namespace ciorch::report
