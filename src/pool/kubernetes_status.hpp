#pragma once

#include "ciorch/pool/backend.hpp"

namespace ciorch::pool {

/// Whether a message of kubectl or of an event means that the API server has rejected the request, and would again.
bool is_refusal(std::string_view message);

/// What the cluster has for one request. Each is null when there is none.
struct Workload {
    expr::Value job;
    expr::Value pod;
    /// The last event of that type about the pod, or about a Job that has none.
    expr::Value warning;
    /// Whether this process has made it, and so knows that its Secret is there or on its way.
    bool is_own = false;

    /// Whether it is waiting, and only events have the reason.
    bool waits_without_reason() const;
    AgentStatus judge() const;
};

}  // namespace ciorch::pool
