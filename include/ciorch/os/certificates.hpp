#pragma once

#include <optional>

#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// The file in which this distribution lists the certificate authorities that it trusts, private ones included.
std::optional<Path> system_certificates();

}  // namespace ciorch::os
