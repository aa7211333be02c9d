#pragma once

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// What the file holds. Where there is none, it first gets what `make` gives, unless another process is quicker. Throws
/// Error.
std::string read_or_write_once(const Path& file, const std::function<std::string()>& make);

}  // namespace ciorch::os
