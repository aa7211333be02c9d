#include "ciorch/git/snapshot.hpp"

#include <algorithm>

#include "ciorch/base/json_codec.hpp"

#include "bare.hpp"
#include "commits.hpp"
#include "snapshot_folder.hpp"

namespace ciorch::git {
namespace {

class SnapshotWriter {
public:
    SnapshotWriter(const WorkingTree& tree, const Path& parent)
        : tree_(tree),
          parent_(parent),
          shared_(shared_folder(parent, tree.root.native())),
          folder_(make_snapshot_folder(shared_)),
          snapshot_{.folder = folder_, .remote_url = tree.remote_url, .is_partial = tree.is_partial} {}

    Snapshot write() {
        try {
            init_repository();
            snapshot_.commit = commit_changes();
            write_refs(folder_, pushed_refs());
            write_manifest(snapshot_);
            return snapshot_;
        } catch (const Error& error) {
            os::remove_tree(folder_);
            throw Error("cannot take a snapshot of {}: {}", tree_.root.string(), error.what());
        }
    }

private:
    bool uses_sha256() const { return value_of(tree_.config, "extensions.objectformat") == "sha256"; }

    void init_repository() {
        os::make_folders(shared_ / "objects");
        snapshot_.object_folders = {shared_ / "objects"};
        if (!tree_.common_dir.empty()) {
            snapshot_.object_folders.push_back(tree_.common_dir / "objects");
            link_large_files(folder_, tree_.common_dir);
            if (const auto shallow = os::read_file(tree_.common_dir / "shallow"))
                os::write_file(folder_ / "shallow", *shallow);
        }
        const std::string branch =
            tree_.ref.starts_with("refs/heads/") ? tree_.ref : "refs/heads/" + tree_.default_branch;
        init_bare(folder_, {.head = branch, .uses_sha256 = uses_sha256(), .borrowed = snapshot_.object_folders});
    }

    /// From path to commit. Initialised submodules get snapshots of their own.
    StringMap snapshot_submodules() {
        StringMap commits;
        if (tree_.common_dir.empty() || !os::exists(tree_.root / ".gitmodules")) return commits;
        for (const auto& entry : split_entries(tree_.git().run({"ls-files", "-z", "--stage"}))) {
            if (!entry.starts_with("160000 ")) continue;
            const std::string path = entry.substr(entry.find('\t') + 1);
            commits[path] = split(entry, ' ').at(1);
            if (!os::exists(tree_.root / path / ".git")) continue;
            const Snapshot inner = Snapshot::take(WorkingTree::find(tree_.root / path), parent_);
            commits[path] = inner.commit;
            snapshot_.submodules[path] = inner.folder;
        }
        return commits;
    }

    std::string commit_changes() {
        const StringMap submodules = snapshot_submodules();
        const std::vector<Change> changes = tree_.changes(shared_);
        if (tree_.head && changes.empty() && submodules.empty()) return tree_.head->id;

        std::string entries;
        std::string files;
        for (const auto& [path, removed] : changes) {
            if (submodules.contains(path)) continue;
            if (removed) entries += fmt::format("0 {}\t{}{}", std::string(uses_sha256() ? 64 : 40, '0'), path, '\0');
            if (!removed) files += path + '\0';
        }
        for (const auto& [path, commit] : submodules) entries += fmt::format("160000 {}\t{}{}", commit, path, '\0');

        Git reader = tree_.git()
                         .with_variable("GIT_DIR", folder_)
                         .with_variable("GIT_WORK_TREE", tree_.root)
                         .with_config("core.hooksPath", "/dev/null")
                         .with_config("core.splitIndex", "false")
                         .with_config("core.sparseCheckout", "false")
                         .with_config("core.safecrlf", "false")
                         .with_config("lfs.storage", shared_ / "lfs");
        for (const auto& [key, value] : tree_.config) reader = reader.with_config(key, value);
        // Git touches an object that it finds in an alternate instead of writing it, so the writer sees only the shared
        // folder.
        const Git writer = reader.with_variable("GIT_OBJECT_DIRECTORY", shared_ / "objects");

        if (tree_.head) reader.run({"read-tree", tree_.head->id});
        if (!entries.empty()) writer.run({"update-index", "-z", "--index-info"}, entries);
        if (!files.empty()) writer.run({"update-index", "--add", "--remove", "--replace", "-z", "--stdin"}, files);
        const std::string tree_id(trim(writer.run({"write-tree", "--missing-ok"})));
        os::remove_tree(folder_ / "index");
        if (tree_.head && reader.ask({"rev-parse", tree_.head->id + "^{tree}"}) == tree_id) return tree_.head->id;

        // With HEAD's message, which workflows search for marks such as [gpu].
        if (tree_.head)
            return write_commit(writer, tree_id, {tree_.head->id},
                                tree_.head->message + "\n\n(with uncommitted changes)");
        return write_commit(writer, tree_id, {}, "Uncommitted changes");
    }

    /// As the remote would have them after a push of this branch.
    StringMap pushed_refs() const {
        constexpr std::string_view remote = "refs/remotes/origin/";
        StringMap refs;
        const std::string listing = tree_.common_dir.empty()
                                        ? ""
                                        : tree_.git().run({"for-each-ref", "--format=%(objectname) %(refname)",
                                                           "refs/heads", "refs/remotes/origin", "refs/tags"});
        for (const auto& [name, id] : parse_refs(listing))
            refs[name.starts_with(remote) ? "refs/heads/" + name.substr(remote.size()) : name] = id;
        if (tree_.ref.starts_with("refs/heads/")) refs[tree_.ref] = snapshot_.commit;
        refs.erase("refs/heads/HEAD");
        return refs;
    }

    const WorkingTree& tree_;
    Path parent_;
    /// Shared by the snapshots of one working tree, so that a file is stored once.
    Path shared_;
    Path folder_;
    Snapshot snapshot_;
};

}  // namespace

Snapshot Snapshot::take(const WorkingTree& tree, const Path& parent) {
    return SnapshotWriter(tree, parent).write();
}

Result<std::string> Snapshot::merged_into(const std::string& branch) const {
    const Git git = git_at(folder);
    const auto base = git.ask({"rev-parse", "--verify", "--quiet", "refs/heads/" + branch});
    if (!base || base == commit) return commit;
    const bool is_ahead = git.ask({"merge-base", "--is-ancestor", *base, commit}).has_value();
    const Result<std::string> tree =
        is_ahead ? git.run({"rev-parse", commit + "^{tree}"}) : merge_trees(git, *base, commit);
    if (!tree) return std::unexpected(tree.error());
    std::string merge = write_merge(git, trim(*tree), *base, commit, timestamp_now());
    git.run({"update-ref", "refs/ciorch/merges/" + merge, merge});
    return merge;
}

void Snapshot::name_pull_request(const std::string& ref, const std::string& merge, const std::string& head) const {
    if (!ref.starts_with("refs/pull/") || !ref.ends_with("/merge")) return;
    const Git git = git_at(folder);
    git.run({"update-ref", ref, merge});
    git.ask({"update-ref", Path(ref).replace_filename("head"), head});
}

std::vector<Path> Snapshot::all_folders() const {
    std::vector<Path> folders{folder};
    for (const Path objects : object_folders) folders.insert(folders.end(), {objects, objects.parent_path() / "lfs"});
    for (const auto& [path, inner] : submodules)
        std::ranges::copy(open(inner).all_folders(), std::back_inserter(folders));
    // The user's repository may borrow in its turn.
    for (std::size_t i = 1; i < folders.size(); ++i) {
        for (const auto& line : nonblank_lines(os::read_file(folders[i] / "info/alternates").value_or(""))) {
            const Path further = (folders[i] / line).lexically_normal();
            if (std::ranges::count(folders, further) == 0) folders.push_back(further);
        }
    }
    std::set<Path> seen;
    std::erase_if(folders, [&](const Path& each) { return !seen.insert(each).second || !os::is_folder(each); });
    return folders;
}

void Snapshot::check() const {
    if (!git_at(folder).ask({"rev-list", "--max-count=2", commit}))
        throw Error("the run's source is gone: the repository no longer has its commit");
}

void Snapshot::collect(const Path& folder, std::set<Path>& folders) {
    if (folder.empty() || !folders.insert(folder).second) return;
    if (!std::filesystem::exists(manifest(folder))) return;  // throws for any cause but that it is gone
    const auto described = json::parse(value_or_throw(os::read_file(manifest(folder))));
    if (!described)
        throw Error("{} is damaged, so the snapshots that it needs are not known", manifest(folder).string());
    for (const auto& [path, inner] : json::decode<Snapshot>(*described).submodules) collect(inner, folders);
}

std::size_t Snapshot::remove_others(const Path& parent, const std::set<Path>& kept) {
    std::size_t removed = 0;
    for (const Path& shared : os::list_folder(parent)) {
        for (const Path& folder : os::list_folder(shared)) {
            if (!kept.contains(folder) && folder.filename().native().starts_with(snapshot_prefix) &&
                os::remove_tree(folder))
                ++removed;
        }
        if (std::ranges::none_of(kept, [&](const Path& each) { return each.parent_path() == shared; }))
            os::remove_tree(shared);
    }
    return removed;
}

Snapshot Snapshot::open(const Path& folder) {
    if (folder.empty()) throw Error("the run has no source");
    const auto text = os::read_file(manifest(folder));
    if (!text) throw Error("the run's source is gone: {}", text.error());
    auto snapshot = json::read<Snapshot>(*text);
    for (const auto& objects : snapshot.object_folders) {
        if (!os::is_folder(objects)) throw Error("the run's source is gone: it was borrowed from {}", objects);
    }
    return snapshot;
}

}  // namespace ciorch::git
