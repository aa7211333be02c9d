#pragma once

#include <string>

#include "ciorch/expr/value.hpp"

namespace ciorch::builtin {

/// Throws Error when a checkout would bring a fork's code into a `pull_request_target` or `workflow_run` job, which has
/// the repository's secrets. `repository` and `ref` are the step's inputs, and may be empty.
void refuse_fork_checkout(const expr::Value& github, const std::string& repository, const std::string& ref);

}  // namespace ciorch::builtin
