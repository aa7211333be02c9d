#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "ciorch/workflow/template.hpp"

namespace ciorch::plan {

/// What a cell asks of a machine.
struct Demand {
    /// Those that a machine must answer to: not the resource labels, and not the `@key:value` parameters.
    Strings labels;
    std::uint64_t gpus = 0;
    std::uint64_t cpus = 0;
    std::uint64_t memory = 0;

    auto operator<=>(const Demand&) const = default;
};

/// The labels in a value of `runs-on`. A runner group becomes the label `group:NAME`.
Strings labels_of(const expr::Value& runs_on);
/// Throws Error for no labels, an empty one, or a resource label that is malformed.
Demand demand_of(const Strings& labels);

struct Concurrency {
    std::string group;
    bool cancel_in_progress = false;
    /// `queue: max`
    bool queues = false;
};

/// Empty for no group. Throws Error.
std::optional<Concurrency> evaluate_concurrency(const workflow::Template& concurrency, const expr::Scope& scope);

}  // namespace ciorch::plan
