#pragma once

#include <string>

#include "ciorch/git/transfer.hpp"

namespace ciorch::git {

/// What a snapshot transfer adds to the commits that are there with all their history.
struct NewHistory {
    /// The commits of its refs.
    Strings tips;
    /// Lines of a new commit and its parents, children first.
    std::string graph;
};

/// The objects that the snapshots in an inbox share. SHA-1 and SHA-256 are kept apart. All of it throws Error.
class SharedObjects {
public:
    SharedObjects(const Inbox& inbox, bool is_sha256);

    const Path& folder() const { return folder_; }
    Strings object_folders() const;
    /// These two are present with all their history: the tips that were received, most recently used first, and the
    /// refs of the borrowed repository.
    Strings received_tips() const;
    StringMap borrowed_refs() const;

    /// Makes a staging repository that borrows these objects. Read the tips first, so that it has all their objects.
    void init_staging(const Path& staging) const;
    /// Moves the pack and the large files of a staging repository here.
    void move_in(const Path& staging, const Strings& large_files, const NewHistory& history) const;

private:
    void record(const NewHistory& history) const;

    bool is_sha256_;
    Path borrowed_;
    Path folder_;
};

/// A folder for staging repositories. Snapshot::remove_others() removes one that a crash left.
os::TemporaryFolder make_staging_folder(const Inbox& inbox);

}  // namespace ciorch::git
