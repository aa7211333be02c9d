// An attribution as a sentence.
#pragma once

#include "ciorch/report/attribution.hpp"

namespace ciorch::report {

/// What a sentence needs beyond the attribution itself.
struct AttributionDetails {
    /// Of the unknown cells, those for which the first condition holds.
    std::size_t unknown_inside = 0;
    /// More conditions fit than are listed.
    bool has_more = false;
    /// The search stopped before it had tried every short condition.
    bool cut_short = false;
};

std::string attribution_text(const Attribution& attribution, const AttributionDetails& details);

}  // namespace ciorch::report
