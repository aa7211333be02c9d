#pragma once

#include "ciorch/pool/backend.hpp"

namespace ciorch::pool {

/// Jobs, pods and Secrets have these labels: the pool's prefix, and the name of the request.
constexpr std::string_view pool_label = "ciorch-pool";
constexpr std::string_view request_label = "ciorch-job";
/// The names of a pod's containers.
constexpr std::string_view job_container = "job";
constexpr std::string_view bundle_container = "ciorch";
constexpr std::string_view service_prefix = "service-";

/// The Job holds nothing secret.
struct Manifests {
    expr::Value job;
    expr::Value secret;
};

/// `pool` is the value of pool_label. Throws Error for what a pod cannot honour.
Manifests manifests_for(const Request& request, const KubernetesSettings& settings, const std::string& pool);

/// The same Secret, which goes with the `job` as the cluster has it.
expr::Value owned_by(const expr::Value& secret, const expr::Value& job);

}  // namespace ciorch::pool
