// Warnings for a job that gets something other than it may expect.
#pragma once

#include "records/active_run.hpp"

namespace ciorch::coordinator {

/// For a job that runs on the machine's own system though its label names another. Of a base, its agent tells.
protocol::Platform stand_in_of(const schedule::Machine& machine, const plan::Demand& demand,
                               const protocol::Assignment& assignment);

/// `agent` is empty in a local run.
void warn_of_unknown_gpus(ActiveRun& run, const std::string& agent, const protocol::Assignment& assignment);

}  // namespace ciorch::coordinator
