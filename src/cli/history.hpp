#pragma once

#include "ciorch/coordinator/coordinator.hpp"

namespace ciorch::cli {

/// `name` is an id or `last`. Throws Error when there is no such run.
store::RunRecord find_run(store::Store& store, const std::string& name);

}  // namespace ciorch::cli
