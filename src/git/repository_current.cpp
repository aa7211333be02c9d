#include "ciorch/git/repository.hpp"

#include "bare.hpp"
#include "remote_access.hpp"

namespace ciorch::git {

std::pair<Snapshot, std::string> Repository::current_snapshot(const Snapshot& earlier, const std::string& wanted,
                                                              const std::string& remote_name,
                                                              const Path& folder) const {
    const bool is_commit = is_commit_id(wanted);
    Strings names{"refs/heads/" + wanted, "refs/tags/" + wanted};
    if (wanted.starts_with("refs/")) names = {wanted};
    if (wanted == "HEAD") names = {read_head_ref(folder_)};
    if (!is_ref_name(names[0])) throw Error("'{}' is not the name of a branch or tag", printable(wanted));
    init_bare(folder, {.head = read_head_ref(folder_),
                       .uses_sha256 = earlier.commit.size() == 64,
                       .borrowed = earlier.object_folders});
    write_refs(folder, read_refs(folder_));

    const Git git = git_at(folder);
    const auto commit_of = [&](const std::string& name) {
        return git.ask({"rev-parse", "--verify", "--quiet", name + "^{commit}"});
    };
    Strings refspecs{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"};
    if (is_commit && !commit_of(wanted)) refspecs.push_back(wanted);
    if (!names[0].starts_with(branch_prefix) && !names[0].starts_with("refs/tags/"))
        refspecs.push_back(fmt::format("+{}:{}", remote_name, wanted));
    RemoteAccess(folder_, remote_)
        .run({"--git-dir", os::absolute(folder), "fetch", "--progress", "--prune", "--no-tags",
              "--no-recurse-submodules", "--no-auto-maintenance", "--no-write-commit-graph"},
             refspecs);

    for (const auto& name : is_commit ? Strings{wanted} : names) {
        const auto commit = is_commit || read_ref(folder, name) ? commit_of(name) : std::nullopt;
        if (!commit) continue;
        Snapshot current = earlier;
        current.folder = folder;
        current.commit = *commit;
        return {current, is_commit ? "" : name};
    }
    throw Error("the repository has no branch, tag or commit '{}'", printable(wanted));
}

}  // namespace ciorch::git
