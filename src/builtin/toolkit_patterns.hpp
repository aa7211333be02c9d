#pragma once

#include "ciorch/base/text.hpp"

namespace ciorch::builtin {

/// Throws Error for the file patterns that GitHub's toolkit refuses: those with `..`, or with `.` after their start.
void check_file_patterns(const Strings& patterns);

}  // namespace ciorch::builtin
