#pragma once

// A bundle is a folder that runs ciorch on any Linux of its architecture, wherever it is put. docs/pools.md says
// what it holds.

#include <optional>

#include "ciorch/os/files.hpp"

namespace ciorch::os {

struct Bundle {
    /// The one that this program runs from.
    static std::optional<Bundle> own();
    /// Of this program, in a folder that is empty or not there. Throws Error.
    static Bundle write(const Path& folder);

    /// A script for /bin/sh.
    Path launcher() const { return folder / "ciorch"; }
    /// For a machine that trusts none, or keeps them elsewhere. It may be missing.
    Path certificates() const { return folder / "certificates.pem"; }
    /// Puts its git, and whatever else is in `tools`, first on this process's PATH.
    void prefer_tools() const;

    Path folder;
};

}  // namespace ciorch::os
