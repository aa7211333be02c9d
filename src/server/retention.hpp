#pragma once

#include "ciorch/server/settings.hpp"

#include "repository_store.hpp"

namespace ciorch::server {

/// Removes what is older than the settings allow, and the mirrors that nothing needs. Throws Error.
void apply_retention(const Settings& settings, RepositoryStore& repos, store::RunStore& store);

}  // namespace ciorch::server
