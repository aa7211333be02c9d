#pragma once

#include "ciorch/protocol/supplies.hpp"

#include "job_secrets.hpp"

namespace ciorch::agent {

/// Keeps a job's secrets out of the cache keys that are stored and the artifact names that are shown. The job itself
/// goes on using the real ones. `secrets` must outlive the result.
std::unique_ptr<protocol::Supplies> mask_supplies(std::unique_ptr<protocol::Supplies> supplies,
                                                  const JobSecrets& secrets);

}  // namespace ciorch::agent
