#pragma once

#include <set>
#include <string>

#include <boost/describe/class.hpp>

#include "ciorch/git/working_tree.hpp"

namespace ciorch::git {

/// A bare repository that holds a working tree as it would be if all of it were committed and pushed. It borrows the
/// history from the user's repository, and keeps only the uncommitted content itself.
struct Snapshot {
    std::string folder;
    /// HEAD when nothing is uncommitted, else a commit on top of it.
    std::string commit;
    /// Where the user's repository came from, for what the snapshot lacks.
    std::string remote_url;
    /// The object folders that it borrows from.
    Strings object_folders;
    /// From the path of each initialised submodule to the folder of its snapshot.
    StringMap submodules;
    /// Whether the user's repository is a partial clone, which lacks content that `remote_url` has.
    bool is_partial = false;
    /// Whether a checkout's `git push` goes to `remote_url`, which is so only for a server's copy of that remote.
    bool can_push = false;

    /// A new commit that merges `commit` into `branch`; `commit` itself when there is no such branch, or it is there.
    /// The snapshot keeps it under a ref, so that a snapshot transfer carries it.
    Result<std::string> merged_into(const std::string& branch) const;
    /// Where `ref` is `refs/pull/N/merge`, gives that ref to `merge` and `refs/pull/N/head` to `head`, for steps to
    /// fetch. Throws Error.
    void name_pull_request(const std::string& ref, const std::string& merge, const std::string& head) const;
    /// All that a checkout reads. Throws Error.
    std::vector<Path> all_folders() const;
    /// Throws Error when the user's repository has dropped the commit.
    void check() const;

    /// Makes one in a new folder under `parent`. Throws Error.
    static Snapshot take(const WorkingTree& tree, const Path& parent);
    /// Throws Error when it, or the repository that it borrows from, is gone.
    static Snapshot open(const Path& folder);
    /// The file that holds the members above.
    static Path manifest(const Path& folder) { return folder / "ciorch.json"; }
    /// Adds the folder of a snapshot, which may be empty or gone, and those of its submodules.
    static void collect(const Path& folder, std::set<Path>& folders);
    /// Removes the snapshots under `parent` that are not `kept`, and returns their number. The content that those of
    /// one working tree share goes with the last of them.
    static std::size_t remove_others(const Path& parent, const std::set<Path>& kept);
};
BOOST_DESCRIBE_STRUCT(Snapshot, (), (folder, commit, remote_url, object_folders, submodules, is_partial, can_push))

}  // namespace ciorch::git
