#pragma once

#include <string>

#include "ciorch/builtin/actions.hpp"
#include "ciorch/os/process.hpp"
#include "ciorch/protocol/job_storage.hpp"

namespace ciorch::builtin {

struct Services {
    /// Where GitHub's toolkit looks for the services.
    StringMap variables;
    /// Among the variables, and to be masked.
    std::string token;
    os::Pid process = 0;
};

/// Serves one job's caches and artifacts on loopback, as GitHub's toolkit expects them, from a child process that lives
/// until it is killed. Throws Error.
Services start_services(protocol::JobStorage& storage);

/// The same without a fork. `start` starts a process that runs serve_toolkit().
Services await_services(const std::function<os::Pid(os::Outputs)>& start);
void serve_toolkit(const Invocation& call);

}  // namespace ciorch::builtin
