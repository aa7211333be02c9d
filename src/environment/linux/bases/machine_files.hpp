#pragma once

// What a base is given of this machine, so that it reaches what the machine reaches.

#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

struct NetworkFiles {
    static NetworkFiles of_this_machine(const HostSettings& settings);

    /// By their paths there.
    std::map<Path, std::string> in_base() const;

    std::string hosts;
    std::string resolver;
    /// The system's, and those that the variables name.
    std::string certificates;
};

StringMap proxy_variables(const HostSettings& settings);
/// With those, the variables that choose mirrors, and that lead programs to NetworkFiles::certificates.
StringMap network_variables(const HostSettings& settings);

/// The user's choice of mirrors for pip, npm, Cargo and conda, as files for a home folder. Tokens are left out.
std::map<Path, std::string> mirror_files(const HostSettings& settings);

}  // namespace ciorch::environment
