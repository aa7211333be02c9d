#pragma once

#include <string>

namespace ciorch::cli {

/// What `--repo` means.
struct RepositoryChoice {
    /// `OWNER/NAME`; empty for all repositories.
    std::string name;
    /// The root of its working tree, when a folder was given.
    std::string directory;
};

/// From `OWNER/NAME`, or from a folder of a working tree. Throws Error.
RepositoryChoice choose_repository(const std::string& given);

}  // namespace ciorch::cli
