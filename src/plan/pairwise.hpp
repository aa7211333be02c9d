#pragma once

#include <cstddef>
#include <set>
#include <vector>

namespace ciorch::plan {

/// A few of `allowed` in which every pair of values occurs that occurs in any of them. A combination is a number whose
/// digits have the axes' `sizes`, the first the most significant. The result is the same on every machine.
std::set<std::size_t> cover_pairs(const std::vector<std::size_t>& sizes, const std::vector<std::size_t>& allowed);

}  // namespace ciorch::plan
