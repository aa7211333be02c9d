#pragma once

#include "ciorch/expr/value.hpp"

#include "../commands.hpp"

namespace ciorch::cli {

/// Shows a server's runs as if they were local ones, through its restarts too, and returns the exit code. Ctrl-C
/// cancels them. Throws Error.
int follow_runs(const ServerOptions& server, const expr::Array& ids, const Execution& execution);

/// Throws Error for the options that only a local run can heed.
void refuse_local_options(const Execution& execution);

}  // namespace ciorch::cli
