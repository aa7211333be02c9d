#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ciorch/git/snapshot.hpp"
#include "ciorch/git/working_tree.hpp"

namespace ciorch::git {

struct Remote {
    std::string url;
    /// For HTTP.
    std::string token;
    Path ca_file;
    /// For SSH: the texts of a private key and of known_hosts. Without the latter, a host's first key is kept.
    std::string ssh_key;
    std::string known_hosts;
    Duration stall_limit = default_stall_limit;
    /// Gives a token that goes over `token`, just before each use of the remote. Throws Error.
    std::function<std::string()> make_token;
};

/// Fails with why the text cannot be Remote::ssh_key.
Result<void> check_ssh_key(std::string_view text);

/// Repository loads libgit2 at its first read. A server calls this at its start, to fail early with an Error that says
/// what to install.
void load_libgit2();

/// What `git push` does in a checkout.
enum class Pushing : std::uint8_t { to_remote, refused };

/// A mirror: the server's bare copy of a remote repository. It never drops an object, since snapshots borrow them. One
/// thread at a time may change it, while others read. A failed fetch or write throws TemporaryError, and a commit that
/// can never be read throws Error. No message holds a credential.
class Repository {
public:
    /// Makes `folder` at the first fetch.
    Repository(Path folder, Remote remote);

    /// Makes its branches and tags those of the remote. With `learn_default_branch`, and always the first time, it also
    /// asks which branch is the default. That form is for when nobody waits, so it also repacks a mirror that has many
    /// packs.
    void fetch(bool learn_default_branch) const;
    /// Tries to get `commit`, by way of the remote's `ref` and then by its id. Returns whether it is here now, and
    /// throws only when the remote cannot be reached.
    bool fetch_commit(const std::string& commit, const std::string& ref) const;

    /// Without `refs/heads/`.
    std::string default_branch() const;
    /// From each branch and tag in full to its commit.
    StringMap refs() const;
    /// The only commit whose id starts with these seven or more digits.
    std::optional<std::string> find_commit(const std::string& digits) const;

    struct Contents {
        Commit commit;
        /// From path to bytes, cut at `limit`.
        StringMap files;
        /// The files and folders that are left out since they are symbolic links.
        Strings links;
    };
    /// The commit that an id or a full ref means, through annotated tags, with the `.yml` and `.yaml` files directly in
    /// `folders`. Empty when there is no such commit.
    std::optional<Contents> read(const std::string& revision, const Strings& folders, std::size_t limit) const;
    Result<std::string> read_file(const std::string& commit, const std::string& path, std::size_t limit) const;

    /// The paths that differ, with both names of what was renamed. Empty when a commit is not here, or when the changed
    /// folders have about a million entries.
    std::optional<Strings> changed(const std::string& from, const std::string& to) const;
    std::optional<std::string> merge_base(const std::string& a, const std::string& b) const;
    /// Those that `to` has and none of the `known` commits has, oldest first; of many, the `most` newest. A known
    /// commit that is not here is passed over.
    std::vector<Commit> commits(const Strings& known, const std::string& to, std::size_t most) const;
    /// A commit with the parents `base` and `head`, the same whenever they are. Fails when they conflict.
    Result<std::string> merge(const std::string& base, const std::string& head) const;

    /// Makes a snapshot in a new folder under `parent`, with all branches and tags, and `ref` at `commit`.
    Snapshot snapshot(const std::string& commit, const std::string& ref, const Path& parent,
                      Pushing pushing = Pushing::to_remote) const;
    /// Makes a snapshot of what the remote has now in the empty `folder`, building on an `earlier` one. Its commit is
    /// the one that is `wanted`: an id, or the name of a branch, tag or ref, which the remote may have as
    /// `remote_name`. Returns the ref in full too. It changes nothing here, so any thread may call it.
    std::pair<Snapshot, std::string> current_snapshot(const Snapshot& earlier, const std::string& wanted,
                                                      const std::string& remote_name, const Path& folder) const;
    /// For commands that only read it.
    Git git() const;
    /// Its objects, for a snapshot transfer to build on. The folder may not exist yet.
    Path objects() const { return folder_ / "objects"; }

private:
    /// The id that an id or a full ref names, which may be a tag's, and may not be here.
    std::optional<std::string> resolve(const std::string& revision) const;
    /// The commit that it leads to through annotated tags; empty when that is not here.
    std::string commit_of(const std::string& revision) const;

    Path folder_;
    Remote remote_;
};

}  // namespace ciorch::git
