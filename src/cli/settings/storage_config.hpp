#pragma once

#include "ciorch/store/storage.hpp"

#include "config_section.hpp"

namespace ciorch::cli {

/// The keys `database` and `bucket`, and the variables that go with them. Throws Error.
store::StorageSettings read_storage(ConfigSection& top);

}  // namespace ciorch::cli
