#pragma once

#include "ciorch/builtin/actions.hpp"

namespace ciorch::builtin {

/// Throws Error when a checkout would bring a fork's code into a `pull_request_target` or `workflow_run` job, which has
/// the repository's secrets. `payload` is that of the event.
void refuse_fork_checkout(const Invocation& call, const expr::Value& payload);

}  // namespace ciorch::builtin
