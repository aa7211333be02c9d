#pragma once

#include "ciorch/pool/driver.hpp"

namespace ciorch::pool {

/// For the words of kubectl or of an event: whether the API server has judged a request itself, and would do so again.
bool is_refusal(std::string_view complaint);

/// What the cluster has for one request. Each is null when there is none.
struct Workload {
    expr::Value job;
    expr::Value pod;
    /// The last event of that type about the pod, or about a Job that has none.
    expr::Value warning;
    /// Whether this process has made it, and so knows that its Secret is there or on its way.
    bool is_own = false;

    /// Whether it waits, and only events tell why.
    bool waits_in_silence() const;
    /// With no name.
    Sighting judge() const;
};

}  // namespace ciorch::pool
