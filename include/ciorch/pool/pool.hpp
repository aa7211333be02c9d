#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "ciorch/os/thread_pool.hpp"
#include "ciorch/pool/backend.hpp"

namespace ciorch::pool {

/// Why a job will get no result from the agent that was meant for it.
struct AgentFailure {
    enum class Kind : std::uint8_t {
        /// The server was restarted before it had started the agent.
        never_started,
        lost,
        failed,
    };

    protocol::JobId job = 0;
    Kind kind = Kind::lost;
    std::string reason;
};

/// Keeps a backend in step with the jobs that a pool holds: it starts an agent for each, reports when one is gone, and
/// removes all others. It stores nothing of them, since their names in the backend say which job each is for. For any
/// thread.
class Pool {
public:
    struct Callbacks {
        /// From the pool's own thread.
        std::function<void(const std::vector<AgentFailure>&)> report;
        std::function<void(const std::string&)> notify;
    };

    /// `settings` must outlive it.
    Pool(const Settings& settings, std::string prefix, std::unique_ptr<PoolBackend> backend, Callbacks callbacks);

    /// Starts its thread. It holds the `adopted` jobs from an earlier server.
    void open(const std::vector<protocol::JobId>& adopted);
    /// Waits for its thread. What it has started goes on.
    void close();

    void start(protocol::JobId job, protocol::Assignment assignment);
    void note_connected(protocol::JobId job);
    /// An agent that `has_finished` gets a moment to end by itself.
    void release(protocol::JobId job, bool has_finished);
    /// Such as "the pool 'gpu': Resources".
    std::string awaited_by(protocol::JobId job) const;
    /// The names of this pool's agents that the backend may still have.
    Strings remains() const;

private:
    struct Entry {
        /// Until the backend has taken it.
        std::optional<protocol::Assignment> assignment;
        bool is_adopted = false;
        std::string reason;
        /// Set from its start until its agent has connected.
        std::optional<Duration> expected_since;
    };

    Duration work();
    std::vector<AgentFailure> note_statuses(const AgentStatuses& statuses);
    std::optional<AgentFailure> failure_in(const AgentStatus& listed, protocol::JobId job, const Entry& entry) const;
    void stop_unwanted();
    void start_next();
    void note_problem(const std::string& problem);
    /// With the lock.
    void poll_soon();
    std::optional<protocol::JobId> next_to_start() const;
    std::string name_of(protocol::JobId job) const { return prefix_ + std::to_string(job); }

    const Settings& settings_;
    std::string prefix_;
    std::unique_ptr<PoolBackend> backend_;
    Callbacks callbacks_;

    mutable std::mutex mutex_;
    std::map<protocol::JobId, Entry> held_;
    /// What the backend may have, by name, with the time from which it is to be stopped once it is held no more.
    std::map<std::string, Duration> present_;
    /// Why the backend cannot be used; empty when it can.
    std::string problem_;
    /// Whether `present_` has all that the backend has.
    bool is_listed_ = false;
    /// The backend can be listed but defers starts, which counts as a problem until a start succeeds.
    bool defers_starts_ = false;
    Duration next_poll_{};
    Duration poll_interval_{};
    Duration next_start_{};
    /// Last, since its thread uses the rest.
    os::ThreadPool thread_{1};
    std::unique_ptr<os::RecurringTask> task_;
};

/// Reads the pool's identity, or creates it the first time. Throws Error.
Identity identity_in(const Path& folder);

}  // namespace ciorch::pool
