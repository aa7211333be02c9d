#pragma once

#include "ciorch/protocol/supplies.hpp"
#include "ciorch/store/home.hpp"

namespace ciorch::coordinator {

/// For workers on the coordinator's machine, which work on the store's files directly.
protocol::SuppliesFactory local_supplies(const store::Home& home);

}  // namespace ciorch::coordinator
