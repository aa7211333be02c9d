#pragma once

#include "ciorch/coordinator/request.hpp"

namespace ciorch::server {

/// Shell commands that run the cell again, with what it needs: in a clone, or in a local run's own folder.
std::string reproduction_of(const coordinator::RunRequest& request, const store::CellRecord& cell);

}  // namespace ciorch::server
