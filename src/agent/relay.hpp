#pragma once

#include "ciorch/protocol/channel.hpp"

#include "errands.hpp"

namespace ciorch::agent {

/// The keeper's side of a worker that runs apart from it. All of it throws Error.
class Relay {
public:
    /// Starts to listen in `inbox`.
    Relay(protocol::Channel& agent, const Path& inbox, protocol::Supplies& supplies, Errands& errands);

    /// run() asks `must_end` this often, and gives a failure with no reason when it says so.
    void watch(Duration interval, std::function<bool()> must_end);
    /// Passes orders and events on and answers calls, until the worker gives its result or is gone.
    protocol::JobResult run(protocol::Channel& worker);

private:
    std::optional<protocol::JobResult> pass_events(protocol::Channel& worker);

    protocol::Channel& agent_;
    os::Fd listener_;
    protocol::Supplies& supplies_;
    Errands& errands_;
    std::optional<Duration> interval_;
    std::function<bool()> must_end_;
};

}  // namespace ciorch::agent
