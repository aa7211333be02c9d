#pragma once

#include "ciorch/coordinator/coordinator.hpp"
#include "ciorch/server/daemon.hpp"

namespace ciorch::server {

/// As much of a server as a local run needs for its jobs to run in a pool: it answers only their agents. It works while
/// the loop runs.
class PoolAgentListener {
public:
    /// It listens on `settings.listen`, and its agents call `host`, over TLS with a certificate made for this run.
    /// `scratch` is a private folder, which the nodes may share. Throws Error.
    PoolAgentListener(Settings settings, const std::string& host, const Path& scratch, store::RunStore& store,
                      os::EventLoop& loop, coordinator::Coordinator& coordinator);
    /// Runs the loop until its threads have ended.
    ~PoolAgentListener();

    /// The names of what the engine may still have of the run.
    Strings remains() const;

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace ciorch::server
