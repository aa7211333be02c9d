#pragma once

#include "ciorch/report/results.hpp"

namespace ciorch::report {

/// The counts and the baseline, and above a list of the tests what that leaves out.
std::string summary_of(const TestGrid& grid, bool is_listed = true);
/// The counts, the baseline, and the tolerances.
std::string summary_of(const MergedTable& table);
/// The job, and the test if there is one.
std::string subject_of(const Attribution& attribution);
/// The cells that gave `message`.
std::string origin_of(const TestMessage& message, const TestGrid& grid);

/// The header and then the rows, as every export and the terminal show a table.
std::vector<Strings> lay_out(const MergedTable& table);

/// No field becomes a formula in a spreadsheet.
std::string to_csv(const MergedTable& table);

std::string to_markdown(const Results& results);

/// One page that loads nothing and has no script.
std::string to_html(const Results& results);

}  // namespace ciorch::report
