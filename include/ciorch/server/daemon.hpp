#pragma once

#include <memory>
#include <optional>

#include "ciorch/base/clock.hpp"
#include "ciorch/server/leadership.hpp"

namespace ciorch::server {

/// The coordinator behind HTTP. It works while the loop runs.
class Daemon {
public:
    /// Adopts the runs that the last one left, and listens. Throws Error.
    Daemon(Leadership leadership, Settings settings, os::EventLoop& loop, const Clock& clock = system_clock());
    /// Runs the loop until its threads have ended. The runs go on under the next one.
    ~Daemon();

    /// Of the address that it listens on.
    const std::string& url() const;
    /// A link that signs in once as an administrator, unless one has a token. It voids any earlier link.
    std::optional<std::string> invite();
    /// It hands out no further job.
    void wind_down();

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

/// Answers, as to an administrator, the part of the API that needs no daemon. For a state that none has.
net::Response administer(const store::Home& home, const net::Request& request, std::string_view body);

/// All routes, such as "GET /api/v1/runs/{run}".
Strings route_names();

}  // namespace ciorch::server
