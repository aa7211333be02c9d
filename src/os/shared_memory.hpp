#pragma once

#include <memory>

namespace ciorch::os {

/// Zeros that this process shares with those that it forks. Only the pages that are used take memory. Throws.
std::shared_ptr<char> make_shared_memory(std::size_t size);

}  // namespace ciorch::os
