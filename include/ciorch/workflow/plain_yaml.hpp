#pragma once

#include "ciorch/base/error.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::workflow {

/// Any YAML file that a workflow names, with its scalars as they are spelled. Fails with `name` and a position.
Result<expr::Value> read_plain_yaml(std::string_view name, std::string_view bytes);
/// The same with numbers and booleans. A file mode such as 0400 is octal, as for Kubernetes.
Result<expr::Value> read_typed_yaml(std::string_view name, std::string_view bytes);

}  // namespace ciorch::workflow
