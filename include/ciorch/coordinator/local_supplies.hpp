#pragma once

#include "ciorch/protocol/supplies.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::coordinator {

/// For workers on the coordinator's machine, which work on the store's files directly.
protocol::SuppliesFactory local_supplies(const store::Home& home);
/// The same in a process that has the store open. Both arguments must outlive it.
std::unique_ptr<protocol::Supplies> local_supplies(store::RunStore& store, const protocol::Assignment& assignment);

}  // namespace ciorch::coordinator
