#pragma once

#include <functional>
#include <map>

#include "ciorch/os/executor.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::agent {

/// Stops the jobs that overrun while the server is away. It gives a server that is there a moment to do so itself.
class JobTimers {
public:
    using Stop = std::function<void(protocol::JobId, protocol::Cancel)>;

    JobTimers(os::TimedExecutor& loop, Stop stop) : loop_(loop), stop_(std::move(stop)) {}

    void start(protocol::JobId job, const protocol::Assignment& assignment);
    void note(protocol::JobId job, const protocol::JobEvent& event);
    void note_cancelled(protocol::JobId job);

private:
    struct Timer {
        Duration timeout{};
        Duration cancel_timeout{};
        bool is_cancelled = false;
        os::TimedExecutor::Handle handle;
    };

    void arm(protocol::JobId job, Timer& timer);

    os::TimedExecutor& loop_;
    Stop stop_;
    std::map<protocol::JobId, Timer> timers_;
};

}  // namespace ciorch::agent
