#pragma once

#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/process.hpp"

#include "../settings/config.hpp"

namespace ciorch::cli {

/// Keeps the daemon's own agent running. That outlives a daemon that is killed, and the next one keeps it if it would
/// start the same, and else has it drain first.
class BuiltInAgent {
public:
    /// With no `settings`, it only drains an agent that an earlier daemon has left. Throws Error.
    BuiltInAgent(store::Home home, const std::optional<AgentSettings>& settings, os::EventLoop& loop);

    bool is_running() const;
    /// It is not started again. The first call has it drain, and the second stops its jobs.
    void stop();

private:
    Path file(const char* extension) const;
    void restart_if_ended();
    void start(const os::Fd& lock);
    void signal() const;

    store::Home home_;
    os::EventLoop& loop_;
    /// A hash of the settings and the program; empty when no agent is wanted.
    std::string fingerprint_;
    os::Pid child_ = 0;
    os::EventLoop::Handle timer_;
};

}  // namespace ciorch::cli
