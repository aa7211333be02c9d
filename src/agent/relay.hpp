#pragma once

#include "ciorch/os/local_socket.hpp"

#include "calls.hpp"
#include "environments/job_environment.hpp"

namespace ciorch::agent {

/// The supervisor's side of a worker that runs apart from it. It passes orders and events on, and answers the calls
/// that come to `listener`, until the worker gives its result or is gone. It asks `must_end` at each `interval`, and
/// gives a failure with no reason when that says so. Throws Error.
protocol::JobResult relay(const JobContext& job, int listener, protocol::JobChannel& worker,
                          std::optional<Duration> interval = {}, const std::function<bool()>& must_end = {});

}  // namespace ciorch::agent
