#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "ciorch/pool/settings.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::pool {

/// The backend is unreachable or busy. The request may still have taken effect.
class Outage : public TemporaryError {
public:
    using TemporaryError::TemporaryError;
};

/// For one agent, which runs one job.
struct Request {
    /// Lower-case letters, digits and `-`, at most 40 of them. It starts with the pool's prefix.
    std::string name;
    /// Its `credential` is the agent's CIORCH_TOKEN, and must show in no command line or listing.
    protocol::Assignment job;
    /// All else that `ciorch agent` needs in its environment; none is secret.
    StringMap variables;

    /// For the backend: longer than ciorch lets the job run.
    Duration time_limit() const { return Duration(job.timeout + job.cancel_timeout) + std::chrono::minutes(2); }
};

/// An agent that was started, as the backend reports it.
struct AgentStatus {
    enum class State : std::uint8_t {
        waiting,
        running,
        /// It has ended through no fault of the job's, which may run again.
        lost,
        /// It has ended or is stuck, and would do so again.
        failed,
    };

    State state = State::waiting;
    /// In the backend's own words, such as "Resources". For one that is running, why its agent may not have connected.
    std::string reason;
};
/// By their names.
using AgentStatuses = std::map<std::string, AgentStatus>;

/// A system that starts agents, such as Slurm. One thread calls it, and each call has a time limit. The caller begins
/// with list(), and lists again after a TemporaryError. It calls stop() for every agent, even one that has ended, until
/// that is no longer listed.
class PoolBackend {
public:
    virtual ~PoolBackend() = default;

    /// A TemporaryError defers the start. Any other Error fails the job.
    virtual void start(const Request& request) = 0;
    /// Every agent with the prefix, whichever process started it, in a fixed number of calls to the backend. Throws
    /// Error.
    virtual AgentStatuses list() = 0;
    /// Ends them and removes all that they have left. Some may be gone already. Throws Error.
    virtual void stop(const Strings& names) = 0;

    /// How long an agent whose job has ended may take to end by itself.
    virtual Duration time_to_exit() const { return std::chrono::seconds(15); }
    /// From start() until the agent has connected; unset for a backend that has a queue of its own.
    virtual std::optional<Duration> time_to_connect() const { return std::nullopt; }
};

/// Texts by name, which outlast the server. All of it throws Error.
class Records {
public:
    virtual ~Records() = default;

    virtual StringMap all() = 0;
    /// It is on the disk when this returns.
    virtual void write(const std::string& name, const std::string& text) = 0;
    virtual void remove(const std::string& name) = 0;
};

/// Distinguishes one pool of one server from all others that use the backend.
struct Identity {
    /// Such as "ciorch-1a2b3c4d-".
    std::string prefix;
    /// The pool's own, in the state.
    Path folder;
    /// Takes messages for the operator, from any thread.
    std::function<void(const std::string&)> notify;
    /// For a backend that cannot list what it has started. Null for files in `folder`.
    std::shared_ptr<Records> records;
};

std::unique_ptr<PoolBackend> make_backend(const Settings& settings, const Identity& identity);

}  // namespace ciorch::pool
