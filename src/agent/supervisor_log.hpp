#pragma once

#include "ciorch/runner/job_setup.hpp"

#include "job_secrets.hpp"

namespace ciorch::agent {

/// What a supervisor writes to its job's log, and does there before the first step. All of it is masked. What waits or
/// works throws Error, also for a cancel.
class SupervisorLog {
public:
    /// All must outlive it.
    SupervisorLog(const runner::RunnerContext& runner_context, const JobSecrets& secrets, protocol::JobChannel& channel)
        : runner_context_(runner_context), secrets_(secrets), channel_(channel) {}

    std::string masked(std::string_view text) const { return secrets_.mask(text); }
    void warn(const std::string& message) { annotate("warning", message); }
    void error(const std::string& message) { annotate("error", message); }

    /// It needs the layout as the machine has it, so all use of it comes before a sandbox's paths are set.
    runner::JobSetup& setup();
    bool is_cancelled() const { return setup_ && setup_->is_cancelled(); }
    /// From now on the worker reads the job's cancels.
    void end_setup() { setup_.reset(); }

    /// Time in which the job waits does not count toward its timeout.
    void set_waiting(bool is_waiting);

private:
    void annotate(const std::string& level, const std::string& message);

    const runner::RunnerContext& runner_context_;
    const JobSecrets& secrets_;
    protocol::JobChannel& channel_;
    std::optional<runner::JobSetup> setup_;
    bool is_waiting_ = false;
};

}  // namespace ciorch::agent
