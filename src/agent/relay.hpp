#pragma once

#include "ciorch/protocol/job_channel.hpp"

#include "supervisor_services.hpp"

namespace ciorch::agent {

/// The supervisor's side of a worker that runs apart from it. All of it throws Error.
class Relay {
public:
    /// Starts to listen in `inbox`.
    Relay(protocol::JobChannel& agent, const Path& inbox, protocol::JobStorage& storage,
          SupervisorServices& host_services);

    /// run() asks `must_end` this often, and gives a failure with no reason when it says so.
    void watch(Duration interval, std::function<bool()> must_end);
    /// Passes orders and events on and answers calls, until the worker gives its result or is gone.
    protocol::JobResult run(protocol::JobChannel& worker);

private:
    std::optional<protocol::JobResult> pass_events(protocol::JobChannel& worker);

    protocol::JobChannel& agent_;
    os::Fd listener_;
    protocol::JobStorage& storage_;
    SupervisorServices& host_services_;
    std::optional<Duration> interval_;
    std::function<bool()> must_end_;
};

}  // namespace ciorch::agent
