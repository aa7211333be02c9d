#pragma once

#include "ciorch/coordinator/coordinator.hpp"
#include "ciorch/server/settings.hpp"
#include "ciorch/store/registry.hpp"

namespace ciorch::server {

/// Joins the pools of the settings to the coordinator. It is for the loop's thread, but for stop().
class Pools {
public:
    /// For servers that share a database, of which each must know the machines that the others have started.
    struct Sharing {
        /// That of the storage.
        std::string id;
        /// Null for a server that shares nothing.
        store::Registry* registry = nullptr;
    };

    Pools(os::Executor& loop, coordinator::Coordinator& coordinator);
    ~Pools();

    /// Each gets a folder in `parent`. Throws Error.
    void open(const Settings& settings, const Path& parent, const Sharing& sharing);
    /// They get no further job.
    void wind_down();
    /// As Pool::remains(), of all.
    Strings remains() const;
    /// Waits for their threads. What they have started goes on.
    void stop();

private:
    class Link;

    os::Executor& loop_;
    coordinator::Coordinator& coordinator_;
    std::vector<std::unique_ptr<Link>> links_;
};

}  // namespace ciorch::server
