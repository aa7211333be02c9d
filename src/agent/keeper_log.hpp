#pragma once

#include "ciorch/runner/preamble.hpp"

#include "job_secrets.hpp"

namespace ciorch::agent {

/// What a keeper says in its job's log, and does there before the first step. All of it is masked. What waits or works
/// throws Error, also for a cancel.
class KeeperLog {
public:
    /// All must outlive it.
    KeeperLog(const runner::Means& means, const JobSecrets& secrets, protocol::Channel& channel)
        : means_(means), secrets_(secrets), channel_(channel) {}

    std::string masked(std::string_view text) const { return secrets_.mask(text); }
    void warn(const std::string& message) { annotate("warning", message); }
    void error(const std::string& message) { annotate("error", message); }

    /// It needs the site as the machine has it, so all use of it comes before a sandbox's paths are set.
    runner::Preamble& preamble();
    bool is_cancelled() const { return preamble_ && preamble_->is_cancelled(); }
    /// Leaves the job's orders to its worker.
    void end_preamble() { preamble_.reset(); }

    /// Time in which the job waits does not count toward its timeout.
    void set_waiting(bool is_waiting);

private:
    void annotate(const std::string& level, const std::string& message);

    const runner::Means& means_;
    const JobSecrets& secrets_;
    protocol::Channel& channel_;
    std::optional<runner::Preamble> preamble_;
    bool is_waiting_ = false;
};

}  // namespace ciorch::agent
