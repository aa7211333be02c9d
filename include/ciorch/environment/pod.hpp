#pragma once

#include <optional>

#include <boost/describe/class.hpp>

#include "ciorch/expr/value.hpp"

namespace ciorch::environment {

/// What a Kubernetes pool tells the agent in a pod, which is its job's container and has its services already. The
/// member names are a part of the agent protocol.
struct Pod {
    /// It holds this as JSON.
    static constexpr const char* variable = "CIORCH_POD";
    /// The pod's own, for the agent's files.
    static constexpr std::string_view folder = "/__ciorch";

    /// Unset outside of such a pod. Throws Error.
    static std::optional<Pod> own();

    std::uint64_t gpus = 0;
    /// JobLayout::containers
    expr::Value containers;
};
BOOST_DESCRIBE_STRUCT(Pod, (), (gpus, containers))

}  // namespace ciorch::environment
