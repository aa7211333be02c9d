#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ciorch/expr/value.hpp"

namespace ciorch::plan {

struct Combination {
    /// The `matrix` context; null for a job without a matrix.
    expr::Value values;
    /// How many leading members distinguish it from the others. The rest were merged in by `include`.
    std::size_t naming_members = 0;

    /// The scalars of the naming members, each under its dotted path.
    std::vector<std::pair<std::string, std::string>> leaves() const;
};

/// How `where` and `sample` remove combinations from a matrix.
struct MatrixReduction {
    /// Is given the `matrix` context.
    std::function<bool(const expr::Value&)> where;
    bool is_pairwise = false;
    /// With `is_pairwise`, it is asked about each combination of the sample and then about the others, and those of
    /// the others for which it is true are added.
    std::function<bool(const expr::Value&)> is_required;
};

struct ExpandedMatrix {
    std::vector<Combination> combinations;
    /// How many there would be with no sample.
    std::size_t allowed = 0;
};

/// GitHub's expansion of an evaluated matrix: the first axis varies slowest, `exclude` goes first, and `include` rows
/// that match no combination come last. Throws Error for a matrix that is invalid or past the limits.
ExpandedMatrix expand_matrix(const expr::Value& matrix, const MatrixReduction& reduction = {});

/// `key` may lead into an object value, as in `cuda.version`. Null when there is no such value.
const expr::Value* find_matrix_value(const expr::Value& values, std::string_view key);

/// Equal for two `matrix` contexts just when they agree on the axes; unset when one is missing.
std::optional<std::string> project(const expr::Value& values, const Strings& axes);

}  // namespace ciorch::plan
