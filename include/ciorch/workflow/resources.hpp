#pragma once

#include "ciorch/base/error.hpp"
#include "ciorch/base/resources.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::workflow {

/// A size, which fails when it is so small that its unit must have been forgotten.
Result<std::uint64_t> parse_memory(std::string_view text);

/// Sets what one key of `resources` says. An empty value says nothing. Throws Error.
void set_resource(Resources& resources, const std::string& key, const expr::Value& value);

/// The value of a job's `priority`. An empty one is 0.
Result<int> parse_priority(const expr::Value& value);
/// The same for its `retry`.
Result<int> parse_retry(const expr::Value& value);

}  // namespace ciorch::workflow
