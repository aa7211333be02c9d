#pragma once

#include "ciorch/environment/containers.hpp"
#include "ciorch/runner/runner.hpp"

namespace ciorch::runner {

/// What a job does before it has a place to run in, with its masks and its cancels. All of it throws Error, also for a
/// cancel.
class Preamble {
public:
    Preamble(const Means& means, protocol::Channel& channel);
    ~Preamble();

    environment::ContainerNeeds evaluate_containers();
    /// Runs `work` in a process of its own, whose output goes to the log, and returns what that returns.
    Json perform(const std::string& heading, const std::function<Json()>& work);
    /// Pauses a little. The log says what for, once.
    void wait_for(const std::string& what);
    bool is_cancelled() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace ciorch::runner
