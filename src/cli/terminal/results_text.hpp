// A run's results, for the terminal.
#pragma once

#include "ciorch/report/results.hpp"

namespace ciorch::cli {

enum class Detail : std::uint8_t {
    /// The start of what broke, a line for each job's tests, and the rows of tables that are worse.
    brief,
    usual,
    /// With the whole of each failure's text.
    full,
};

/// Empty, or paragraphs that each start with a blank line.
std::string results_text(const report::Results& results, Detail detail);

}  // namespace ciorch::cli
