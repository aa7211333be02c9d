#pragma once

#include "ciorch/base/text.hpp"
#include "ciorch/os/sandbox.hpp"

namespace ciorch::environment {

/// The keys of /etc/os-release in a root file system.
inline StringMap read_os_release(const Path& root) {
    StringMap release;
    for (const auto& line : nonblank_lines(os::read_file(os::resolve_in(root, "/etc/os-release")).value_or(""))) {
        const Strings parts = split(replace_all(line, "\"", ""), '=');
        if (parts.size() == 2) release[parts[0]] = parts[1];
    }
    return release;
}

}  // namespace ciorch::environment
