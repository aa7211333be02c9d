#pragma once

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::environment {

/// The folders of the whole, unpacked packages in a package cache, which micromamba sorts into folders by their URLs.
/// Follows no link.
std::vector<Path> packages_in(const Path& cache);

/// The package caches of one build, in the build root that the builds of a partition have in common.
///
/// Conda does not keep a cache whole when several of it write there. So the tool writes only to `builds/ID/packages`.
/// Whole packages then move to the shared `packages`, each in one step, and the channels' indexes to `indexes`.
class BuildCache {
public:
    BuildCache(Path build_root, const std::string& id);

    /// The value of CONDA_PKGS_DIRS, for a tool that sees the build root at `root`.
    std::string folders_at(const Path& root) const;

    /// Copies the shared indexes. When they are old, other builds wait here until the returned lock is closed, so that
    /// this one can renew them for all.
    os::Fd take_indexes() const;
    /// With the lock of take_indexes().
    void share_copy_of_indexes() const;
    /// For when the tool has finished.
    void share_indexes() const;

    struct Claims {
        /// The URLs that this build is to download. Others wait for them until `locks` are closed.
        Strings urls;
        std::vector<os::Fd> locks;
    };
    /// Those that no other build is downloading.
    Claims claim(const Strings& urls) const;
    /// Until no build has a claim on any of them. The caller must have none.
    void await(const Strings& urls) const;

    std::vector<Path> own_packages() const { return packages_in(own_); }
    /// For when the tool has succeeded.
    void share_packages() const;

private:
    Path claim_folder(const std::string& url) const;
    void replace_indexes(const Path& folder) const;

    Path build_root_;
    Path own_;
};

}  // namespace ciorch::environment
