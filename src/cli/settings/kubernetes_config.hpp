#pragma once

#include "ciorch/pool/settings.hpp"

#include "config_section.hpp"

namespace ciorch::cli {

/// The keys that only a pool with that driver has. Throws Error.
pool::KubernetesSettings read_kubernetes(ConfigSection& section);

}  // namespace ciorch::cli
