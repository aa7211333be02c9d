#pragma once

#include <map>

#include "ciorch/store/registry.hpp"

namespace ciorch::server {

/// Tells which commits may yet get runs from the deliveries that a repository has not processed.
class PendingDeliveries {
public:
    PendingDeliveries(store::Registry& registry, std::string repository)
        : registry_(registry), repository_(std::move(repository)) {}

    /// Throws Error.
    bool may_start_runs_of(const std::string& commit);

private:
    store::Registry& registry_;
    std::string repository_;
    /// The commit of each, or empty where only the mirror can tell. Payloads are large, so each is read once.
    std::map<store::DeliveryId, std::string> commits_;
};

}  // namespace ciorch::server
