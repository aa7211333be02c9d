#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "ciorch/git/snapshot.hpp"

namespace ciorch::git {

enum class Submodules : std::uint8_t { none, top_level, recursive };

struct Checkout {
    Path folder;
    /// Fetched from when there is no snapshot, or the snapshot lacks what is asked for.
    std::string url;
    std::optional<Snapshot> snapshot;
    /// A name, which is looked up unless `commit` is given too. With neither, the default branch.
    std::string ref;
    std::string commit;

    /// 0 for all history of all branches.
    std::uint64_t depth = 1;
    bool tags = false;
    bool clean = true;
    bool lfs = false;
    Submodules submodules = Submodules::none;
    Strings sparse;
    bool sparse_cone = true;
    std::string filter;
    /// Settings that give access to `url`. They are kept in the new repository when `persist_credentials` is set.
    StringMap credentials;
    bool persist_credentials = true;
};

/// Writes the request's credentials in its repository, if they are to persist. Throws Error.
void keep_credentials(const Checkout& request);

/// Fills `folder` with a repository of its own, and returns what is checked out. Throws Error.
RemoteRef check_out(const Git& git, const Checkout& request, const std::function<void(const std::string&)>& warn);

}  // namespace ciorch::git
