#pragma once

// Where the packages of a base come from. All of it throws Error.

#include "ciorch/environment/settings.hpp"

namespace ciorch::environment {

struct AptSources {
    /// Such as `noble`.
    std::string suite;
    /// Of the suite itself.
    std::string mirror;
    /// As in sources.list.
    std::string lines;
    /// Besides the keys that this machine's apt trusts. It may be missing.
    Path keyring;
};

/// This machine's own distribution, from its own mirrors.
AptSources local_sources();
Path ubuntu_keyring(const HostSettings& settings);
/// Asks the mirror which parts of the release it has. `version` is one of ubuntu_versions().
AptSources ubuntu_sources(const std::string& version, const HostSettings& settings, const Path& scratch);

/// What this machine's apt is told about reaching its mirrors, such as proxies, as apt.conf has it.
std::string apt_network_settings();

}  // namespace ciorch::environment
