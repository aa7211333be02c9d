#pragma once

#include "ciorch/protocol/job_storage.hpp"
#include "ciorch/store/run_store.hpp"

namespace ciorch::coordinator {

/// For workers on the coordinator's machine, which work on the store's files directly.
protocol::JobStorageFactory local_storage(const store::Home& home);
/// The same in a process that has the store open. Both arguments must outlive it.
std::unique_ptr<protocol::JobStorage> local_storage(store::RunStore& store, const protocol::Assignment& assignment);

}  // namespace ciorch::coordinator
