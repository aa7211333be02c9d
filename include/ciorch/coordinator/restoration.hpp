#pragma once

#include "ciorch/store/home.hpp"

namespace ciorch::coordinator {

/// Makes a copy of the state that was at `from` fit for use at `to`, and cancels the runs that were in progress. Nobody
/// else may be using it. Throws Error.
void settle_copied_state(const store::Home& copy, const Path& from, const Path& to);

}  // namespace ciorch::coordinator
