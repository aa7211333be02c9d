#pragma once

#include <map>

#include "ciorch/server/pool_agent_listener.hpp"

#include "../machine/scratch_folder.hpp"

namespace ciorch::cli {

/// What `ciorch run --pool` has in place of an agent. All that it is given must outlive it.
class PoolRun {
public:
    /// The first two are as for pool_for_run(). Throws Error.
    PoolRun(const settings::Values& values, const Strings& secret_files, store::RunStore& store, os::EventLoop& loop,
            coordinator::Coordinator& coordinator, coordinator::Observer& observer);

    /// Now and then it warns of what the backend keeps the run's jobs waiting for.
    void warn_of_waits(store::RunId run);
    /// The names of what the backend may still have of the run.
    Strings remains() const { return listener_.remains(); }

private:
    coordinator::Coordinator& coordinator_;
    coordinator::Observer& observer_;
    ScratchFolder scratch_;
    server::PoolAgentListener listener_;
    std::map<store::RunId, Duration> next_warning_;
};

}  // namespace ciorch::cli
