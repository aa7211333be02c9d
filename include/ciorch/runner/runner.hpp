#pragma once

#include "ciorch/environment/host.hpp"
#include "ciorch/protocol/channel.hpp"
#include "ciorch/protocol/supplies.hpp"

namespace ciorch::runner {

/// Runs one job in this process, which must have one thread and becomes the parent of all that the job leaves behind.
/// It sends events and takes cancels on `channel`, kills what is left, and sends the result last.
void run_job(const protocol::Assignment& assignment, environment::Host& host, protocol::Supplies& supplies,
             protocol::Channel& channel);

}  // namespace ciorch::runner
