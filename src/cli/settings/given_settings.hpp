#pragma once

// Settings from flags and variables. All of it throws Error.

#include "ciorch/settings/table.hpp"

namespace ciorch::cli {

struct GivenSetting {
    std::string name;
    /// The flag or the variable, for messages.
    std::string source;
    Strings texts;
};
using GivenSettings = std::vector<GivenSetting>;

void apply_given(const GivenSettings& given, settings::Values& values);

/// Refuses those of the named settings whose files this machine does not have.
void check_paths(settings::Values& values, const Strings& names);

}  // namespace ciorch::cli
