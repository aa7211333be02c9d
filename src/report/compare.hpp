#pragma once

#include "ciorch/report/table.hpp"

namespace ciorch::report {

/// Unset when its unit cannot be converted to that.
std::optional<long double> in_unit(const Quantity& quantity, std::string_view unit);

/// Of a row that the baseline has too.
Measurement compare_values(const std::optional<Quantity>& value, const std::optional<Quantity>& baseline,
                           const workflow::Metric& metric);

/// Rounded, but never to zero, and without the sign for percent.
std::string format_percent(double percent);

}  // namespace ciorch::report
