#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ciorch/expr/value.hpp"

namespace ciorch::workflow {

constexpr std::size_t most_combinations = 1'000'000;
constexpr std::size_t most_cells = 100'000;

struct MatrixProblem {
    /// The key of the matrix that is at fault; empty for the matrix as a whole.
    std::string key;
    std::string message;
};

/// What keeps a matrix from being expanded. With `evaluated` false, parts that hold expressions are given the benefit
/// of the doubt. One that `is_reduced`, by `where` or `sample`, may have more combinations than a run has cells.
std::vector<MatrixProblem> check_matrix(const expr::Value& matrix, bool evaluated, bool is_reduced);

bool is_axis(std::string_view key);

}  // namespace ciorch::workflow
