#pragma once

#include "ciorch/environment/containers.hpp"
#include "ciorch/runner/runner.hpp"

namespace ciorch::runner {

/// What a job does before its environment exists, with its masks and its cancels. All of it throws Error, also for a
/// cancel.
class JobSetup {
public:
    JobSetup(const RunnerContext& context, protocol::JobChannel& channel);
    ~JobSetup();

    environment::ContainerNeeds evaluate_containers();
    /// Runs `work` in a process of its own, whose output goes to the log, and returns what that returns.
    Json perform(const std::string& heading, const std::function<Json()>& work);
    /// Pauses briefly. The first call for each `what` logs that the job waits for it.
    void wait_for(const std::string& what);
    bool is_cancelled() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace ciorch::runner
