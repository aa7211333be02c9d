#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "ciorch/expr/value.hpp"

namespace ciorch::plan {

struct Combination {
    /// The `matrix` context; null for a job without a matrix.
    expr::Value values;
    /// How many leading members tell it from the others. The rest were merged in by `include`.
    std::size_t naming_members = 0;

    /// The scalars of the naming members, each under its dotted path.
    std::vector<std::pair<std::string, std::string>> leaves() const;
};

/// GitHub's expansion of an evaluated matrix: the first axis varies slowest, `exclude` goes first, and `include` rows
/// that match no combination come last. Throws Error for a matrix that is invalid or past the limits.
std::vector<Combination> expand_matrix(const expr::Value& matrix);

}  // namespace ciorch::plan
