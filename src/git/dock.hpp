#pragma once

#include <string>

#include "ciorch/git/shipment.hpp"

namespace ciorch::git {

/// What a shipment adds to the commits that are there with all their history.
struct NewHistory {
    /// The commits of its refs.
    Strings tips;
    /// Lines of a new commit and its parents, children first.
    std::string graph;
};

/// The objects that a dock's snapshots of one format of ids share. All of it throws Error.
class DockPool {
public:
    DockPool(const Dock& dock, bool is_sha256);

    const Path& folder() const { return folder_; }
    Strings object_folders() const;
    /// Objects that are here with all that they lead to: from shipments, the last used first, and borrowed.
    Strings shipped_tips() const;
    StringMap borrowed_refs() const;

    /// Makes a repository at `bench` that sees the pool's objects. Read the tips first, so that it sees theirs.
    void lay_out_bench(const Path& bench) const;
    /// Moves the pack and the large files of `bench` into the pool.
    void take_in(const Path& bench, const Strings& large_files, const NewHistory& history) const;

private:
    void record(const NewHistory& history) const;

    bool is_sha256_;
    Path borrowed_;
    Path folder_;
};

/// For benches. Snapshot::remove_others() removes one that a crash left.
os::TemporaryFolder make_workplace(const Dock& dock);

}  // namespace ciorch::git
