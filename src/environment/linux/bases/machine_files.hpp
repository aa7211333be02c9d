#pragma once

// What a base is given of this machine, so that it reaches what the machine reaches.

#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

/// It has the system's certificates, and those that the variables name.
inline constexpr const char* bundle_in_base = "/etc/ssl/certs/ca-certificates.crt";

/// The machine's hosts, resolver and certificates, by their paths in a base.
std::map<Path, std::string> network_files(const HostSettings& settings);

StringMap proxy_variables(const HostSettings& settings);
/// With those, the variables that choose mirrors, and that lead programs to bundle_in_base.
StringMap network_variables(const HostSettings& settings);

/// The user's choice of mirrors for pip, npm, Cargo and conda, as files for a home folder. Tokens are left out.
std::map<Path, std::string> mirror_files(const HostSettings& settings);

}  // namespace ciorch::environment
