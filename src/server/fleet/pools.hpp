#pragma once

#include "../core.hpp"

namespace ciorch::server {

/// Joins the pools of the settings to the coordinator. It is for the loop's thread, but for stop().
class Pools {
public:
    Pools();
    ~Pools();

    /// Each gets a folder in `parent`. Throws Error.
    void open(const Core& core, const Path& parent);
    /// They get no further job.
    void wind_down();
    /// As Pool::remains(), of all.
    Strings remains() const;
    /// Waits for their threads, which may be waiting for the loop. What they have started goes on.
    void stop();

private:
    class Link;

    const Core* core_ = nullptr;
    std::vector<std::unique_ptr<Link>> links_;
};

/// Those that are not pools of the settings, and so are for Fleet to wait for.
std::vector<coordinator::AgentName> without_pools(std::vector<coordinator::AgentName> names, const Settings& settings);

}  // namespace ciorch::server
