#pragma once

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::environment {

/// The user's own conda configuration.
struct CondaConfiguration {
    static CondaConfiguration read();

    /// Changes when the configuration does.
    std::string text;
    bool names_channels = false;
    /// Whether it says which servers to trust.
    bool sets_certificates = false;
    /// The files that were read.
    std::vector<Path> files;

    /// Those of its channels that are folders of this machine.
    std::vector<Path> local_channels() const;
};

/// Those of this process that configure conda, as opposed to those that tell of an active environment.
StringMap conda_variables();
/// For the text of a .condarc.
bool names_channels_in(std::string_view text);

}  // namespace ciorch::environment
