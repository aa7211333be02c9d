#pragma once

#include "choice.hpp"

namespace ciorch::cli {

/// Throws Error for a `--report` that these workflows cannot meet. A `--skip-step` that none of their steps can match
/// is only a warning, since the steps of actions are not known yet.
void check_options_against(const std::vector<Choice>& choices, const RunOptions& options);

}  // namespace ciorch::cli
