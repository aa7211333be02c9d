#pragma once

#include "../commands.hpp"

namespace ciorch::cli {

/// Shows a server's runs as if they were local ones, through its restarts too, and returns the exit code. Ctrl-C
/// cancels them. Throws Error.
int follow_runs(const ServerOptions& server, const Strings& ids, const Execution& execution);

/// Throws Error for the options that only a local run can heed.
void refuse_local_options(const Execution& execution);
/// Tells of a run that a server has started, with the link to its page. A server of ciorch 0.1.0 gives no `url`.
void announce_run(const ServerOptions& server, const std::string& id, const std::string& url);

}  // namespace ciorch::cli
