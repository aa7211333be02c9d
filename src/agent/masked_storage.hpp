#pragma once

#include "ciorch/protocol/job_storage.hpp"

#include "job_secrets.hpp"

namespace ciorch::agent {

/// Keeps a job's secrets out of the cache keys that are stored and the artifact names that are shown. The job itself
/// goes on using the real ones. `secrets` must outlive the result.
std::unique_ptr<protocol::JobStorage> mask_storage(std::unique_ptr<protocol::JobStorage> storage,
                                                   const JobSecrets& secrets);

}  // namespace ciorch::agent
