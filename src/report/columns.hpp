#pragma once

#include "ciorch/report/table.hpp"

namespace ciorch::report {

using Places = std::vector<std::optional<std::size_t>>;

/// The place of `name`, or else those of the columns that differ from it only in case and blanks.
std::vector<std::size_t> find_columns(const Strings& columns, std::string_view name);

/// Unset unless exactly one column fits.
std::optional<std::size_t> find_column(const Strings& columns, std::string_view name);

std::optional<std::size_t> find_metric(const std::vector<workflow::Metric>& metrics, std::string_view name);

/// Those of the specification, or else all columns that are no metrics.
Strings key_columns(const Table& table);

/// As find_column() finds each.
Places places_of(const Table& table, const Strings& columns);
/// Empty for a place that is unset.
Strings texts_at(const Row& row, const Places& places);
/// Equal for two rows when their texts in those places are. All must be set.
std::string key_of(const Row& row, const Places& places);

/// The metric's place in Row::values, though the table's specification may spell its name otherwise.
std::optional<std::size_t> find_value(const Table& table, const std::string& metric);

/// For each row of `table`, the place of the row of `old` with the same keys. Unset when the keys of `table` do not
/// tell the rows of `old` apart.
std::optional<Places> match_rows(const Table& table, const Table& old);

}  // namespace ciorch::report
