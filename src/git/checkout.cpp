#include "ciorch/git/checkout.hpp"

#include "bare.hpp"
#include "checkout_config.hpp"

namespace ciorch::git {
namespace {

using Warn = std::function<void(const std::string&)>;

/// A checkout borrows a larger history, since copying it for every cell would take minutes.
constexpr std::uint64_t largest_copied_history = std::uint64_t{128} << 20U;

bool has_large_history(const Snapshot& snapshot) {
    std::uint64_t size = 0;
    for (const Path& folder : snapshot.all_folders()) {
        for (const Path& file : os::list_folder(folder / "pack")) size += os::size_of(file);
    }
    return size > largest_copied_history;
}

class CheckoutBuilder {
public:
    CheckoutBuilder(const Git& base, Checkout request, const Warn& warn)
        : base_(base),
          request_(std::move(request)),
          warn_(warn),
          git_(base.in(request_.folder)),
          snapshot_(request_.snapshot) {
        git_ = git_.with_variable("GIT_LFS_SKIP_SMUDGE", "1")
                   .with_config("core.fsync", "none")
                   .with_config("maintenance.auto", "false");
        for (const auto& [key, value] : request_.credentials) git_ = git_.with_config(key, value);
        if (!request_.ssh_command.empty()) git_ = git_.with_variable("GIT_SSH_COMMAND", request_.ssh_command);
    }

    RemoteRef fill() {
        if (!os::is_folder(request_.folder)) os::remove_tree(request_.folder);
        os::make_folders(request_.folder);
        const bool is_reused = reuse_repository();
        RemoteRef target = resolve();
        if (!is_reused) make_repository(target);
        fetch(target);
        apply_sparse_patterns();
        if (const auto branch = branch_of(target); branch && !request_.detaches) {
            git_.run({"checkout", "--quiet", "--force", "-B", *branch, "refs/remotes/origin/" + *branch, "--"});
        } else {
            git_.run({"checkout", "--quiet", "--force", "--detach", target.commit, "--"});
        }
        if (request_.depth == 0) stop_borrowing();
        if (request_.lfs) fetch_large_files();
        if (request_.submodules != Submodules::none && os::exists(request_.folder / ".gitmodules")) fill_submodules();
        route_origin(git_, request_);
        keep_credentials(git_, request_);
        return target;
    }

private:
    Path config_file() const { return request_.folder / ".git/config"; }
    const std::string& source() const { return snapshot_ ? snapshot_->folder : request_.url; }
    /// The remote that is fetched from, which is configured for one command unless it is `origin`.
    std::string remote() const { return source() == request_.origin ? "origin" : "source"; }
    Git with_remote() const { return git_.with_config("remote.source.url", source()); }

    static std::optional<std::string> branch_of(const RemoteRef& ref) {
        if (!ref.name.starts_with(branch_prefix) || ref.name == "refs/heads/HEAD") return std::nullopt;
        return ref.name.substr(branch_prefix.size());
    }

    /// Where the repository keeps `ref`; empty for nowhere.
    std::string local_name_of(const RemoteRef& ref) const {
        if (const auto branch = branch_of(ref)) return "refs/remotes/origin/" + *branch;
        if (ref.name.starts_with("refs/pull/")) return "refs/remotes/" + ref.name.substr(5);
        return is_tag(ref) || (request_.commit.empty() && ref.name.starts_with("refs/")) ? ref.name : "";
    }

    static bool is_tag(const RemoteRef& ref) { return ref.name.starts_with("refs/tags/"); }
    bool has_short_ref() const {
        return !request_.ref.empty() && request_.ref != "HEAD" && !request_.ref.starts_with("refs/");
    }

    RemoteRef resolve() {
        if (!request_.commit.empty()) {
            if (snapshot_ && request_.commit != snapshot_->commit &&
                !git_.ask({"--git-dir", source(), "cat-file", "-e", request_.commit + "^{commit}"})) {
                leave_snapshot(request_.commit);
            }
            return {request_.ref, request_.commit};
        }
        const std::string wanted = request_.ref.empty() ? "HEAD" : request_.ref;
        if (auto found = find_remote_ref(git_, source(), wanted)) return *found;
        if (!snapshot_) throw Error("{} has no branch or tag '{}'", request_.url, wanted);
        leave_snapshot(wanted);
        return resolve();
    }

    void leave_snapshot(const std::string& wanted) {
        if (request_.url.empty()) throw Error("the repository has no branch, tag or commit '{}'", wanted);
        warn_(fmt::format("'{}' is not in the local repository; fetching it from {}", wanted, request_.url));
        snapshot_.reset();
        request_.reaches_origin = true;
    }

    /// Prepares an earlier checkout of the same repository for reuse. False when there is none, or it is unusable.
    bool reuse_repository() const {
        const Path repository = request_.folder / ".git";
        if (request_.origin.empty() || !os::is_folder(repository) ||
            git_.ask({"config", "--local", "remote.origin.url"}) != request_.origin)
            return false;
        for (const char* lock : {"index.lock", "shallow.lock"}) os::remove_tree(repository / lock);
        unroute_origin(request_.folder);
        remove_credentials(git_, request_.credentials_file);
        if (!git_.ask({"submodule", "status"})) return false;
        if (request_.clean && !(git_.ask({"clean", "-ffdxq"}) && git_.ask({"reset", "--quiet", "--hard", "HEAD"})))
            return false;
        if (!git_.ask({"checkout", "--quiet", "--detach"})) return false;
        git_.run({"update-ref", "--stdin"}, git_.run({"for-each-ref", "--format=delete %(refname)", "refs/heads"}));
        if (request_.sparse.empty() && os::exists(repository / "info/sparse-checkout"))
            git_.run({"sparse-checkout", "disable"});
        return true;
    }

    void make_repository(const RemoteRef& target) const {
        for (const Path& entry : os::list_folder(request_.folder)) os::remove_tree(entry);
        git_.with_variable("GIT_DEFAULT_HASH", target.commit.size() == 64 ? "sha256" : "sha1").run({"init", "--quiet"});
        os::append_to_file(
            config_file(),
            config_entry("gc.auto", "0") + config_entry("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"));
        add_origin(request_);
    }

    /// The ref `a` and the ref `a/b` cannot both exist.
    void remove_refs_in_the_way(const std::string& name) const {
        for (const auto& other : nonblank_lines(git_.run({"for-each-ref", "--format=%(refname)", "refs/remotes"}))) {
            if (other.starts_with(name + "/") || name.starts_with(other + "/")) git_.run({"update-ref", "-d", other});
        }
    }

    void borrow_objects(const Snapshot& snapshot) const {
        // Its own folder holds the commits of merged_into().
        os::write_file(request_.folder / ".git/objects/info/alternates",
                       fmt::format("{}\n{}/objects\n", join(snapshot.object_folders, "\n"), snapshot.folder));
    }

    void borrow_history(const Snapshot& snapshot) const {
        borrow_objects(snapshot);
        os::remove_tree(request_.folder / ".git/shallow");
        if (const auto shallow = os::read_file(Path(snapshot.folder) / "shallow")) {
            os::write_file(request_.folder / ".git/shallow", *shallow);
            warn_("the local repository is a shallow clone, so the history is not complete");
        }
    }

    /// Has the result of a fetch of depth 1, without hashing every file again.
    void copy_commit(const Snapshot& snapshot, const std::string& commit) const {
        const Path repository = request_.folder / ".git";
        borrow_objects(snapshot);
        os::write_file(repository / "shallow", commit + "\n");
        git_.run({"pack-objects", "--quiet", "--revs", "--window=0", "--delta-base-offset", ".git/objects/pack/pack"},
                 commit + "\n");
        os::remove_tree(repository / "objects/info/alternates");
        os::write_file(repository / "FETCH_HEAD", fmt::format("{0}\t\t'{0}' of {1}\n", commit, source()));
    }

    /// A repository that borrows is of no use in a container or an artifact.
    void stop_borrowing() const {
        if (!snapshot_ || snapshot_->is_partial || has_large_history(*snapshot_)) return;
        git_.run({"repack", "-a", "-d", "-n", "--quiet", "--window=0"});
        os::remove_tree(request_.folder / ".git/objects/info/alternates");
    }

    /// The fetch creates the same refs as actions/checkout does.
    Strings refspecs(const RemoteRef& target) const {
        const bool whole = request_.depth == 0;
        const bool has_all_tags = whole || (request_.tags && !request_.has_old_tag_rules);
        Strings specs;
        if (whole) specs.emplace_back("+refs/heads/*:refs/remotes/origin/*");
        if (has_all_tags) specs.emplace_back("+refs/tags/*:refs/tags/*");
        const std::string local = local_name_of(target);
        if (has_short_ref() && !whole) {
            specs.push_back(fmt::format("+refs/heads/{0}*:refs/remotes/origin/{0}*", request_.ref));
            if (!has_all_tags) specs.push_back(fmt::format("+refs/tags/{0}*:refs/tags/{0}*", request_.ref));
        } else if (is_tag(target)) {
            if (!has_all_tags && find_remote_ref(git_, source(), target.name))
                specs.push_back(fmt::format("+{0}:{0}", target.name));
        } else if (!whole && !local.empty()) {
            specs.push_back(fmt::format("+{}:{}", target.commit, local));
            return specs;
        }
        specs.push_back(target.commit);
        return specs;
    }

    void transfer(const RemoteRef& target) const {
        const bool whole = request_.depth == 0;
        if (whole && snapshot_) borrow_history(*snapshot_);
        Strings arguments{"fetch",
                          request_.stall_limit ? "--progress" : "--quiet",
                          "--prune",
                          "--no-recurse-submodules",
                          "--update-shallow",
                          "--keep"};
        if (!request_.tags || !request_.has_old_tag_rules) arguments.emplace_back("--no-tags");
        if (!whole) arguments.push_back(fmt::format("--depth={}", request_.depth));
        const bool is_partial = snapshot_ && snapshot_->is_partial;
        if (is_partial) {
            borrow_objects(*snapshot_);
            arguments.emplace_back("--filter=blob:none");
        }
        if (!snapshot_) {
            if (whole && os::exists(request_.folder / ".git/shallow")) arguments.emplace_back("--unshallow");
            const std::string filter =
                request_.filter.empty() && !request_.sparse.empty() ? "blob:none" : request_.filter;
            if (!filter.empty()) arguments.push_back("--filter=" + filter);
        }
        arguments.push_back(remote());
        append(arguments, refspecs(target));
        (request_.stall_limit ? with_remote().with_stall_limit(*request_.stall_limit) : with_remote()).run(arguments);

        // What a filter has left out comes on demand from the remote, as does what the user's repository lacks.
        if (git_.ask({"config", "--remove-section", "remote.source"})) {
            os::append_to_file(config_file(), config_entry("remote.upstream.url", request_.url) +
                                                  config_entry("remote.upstream.promisor", "true"));
        }
    }

    void fetch(const RemoteRef& target) const {
        const std::string local = local_name_of(target);
        const bool is_first = !os::exists(request_.folder / ".git/FETCH_HEAD");
        if (!is_first) remove_refs_in_the_way(local);
        const bool is_one_commit = request_.depth == 1 && !request_.tags && !is_tag(target) && !has_short_ref();
        if (is_one_commit && is_first && snapshot_ && !snapshot_->is_partial) {
            copy_commit(*snapshot_, target.commit);
        } else {
            transfer(target);
        }
        const bool keeps_annotation =
            is_tag(target) && (request_.commit.empty() || !request_.has_old_tag_rules) &&
            git_.ask({"rev-parse", "--verify", "--quiet", local + "^{commit}"}) == target.commit;
        if (!local.empty() && !keeps_annotation) git_.run({"update-ref", local, target.commit});
    }

    void apply_sparse_patterns() const {
        if (request_.sparse.empty()) return;
        // Before 2.35, `set` takes an option for one more pattern.
        git_.run({"sparse-checkout", "init", request_.sparse_cone ? "--cone" : "--no-cone"});
        git_.run({"sparse-checkout", "set", "--stdin"}, join(request_.sparse, "\n") + "\n");
    }

    void fetch_large_files() const {
        if (!git_.ask({"lfs", "install", "--local", "--force"}))
            throw Error("'lfs: true' needs git-lfs, which is not on the PATH");
        Git lfs = git_.with_variable("GIT_LFS_SKIP_SMUDGE", "0");
        if (snapshot_) {
            // LFS looks for content beside each alternate object folder before it downloads.
            lfs =
                lfs.with_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", join(snapshot_->object_folders, path_separator));
        }
        lfs.with_config("remote.source.url", request_.url.empty() ? source() : request_.url)
            .run({"lfs", "pull", request_.url == request_.origin && !request_.url.empty() ? "origin" : "source"});
    }

    /// Submodules that the user has checked out come from their snapshots, and the others from their own remotes.
    void fill_submodules() const {
        const Git top = request_.url.empty() ? git_ : git_.with_config("remote.origin.url", request_.url);
        top.run({"submodule", "--quiet", "sync"});
        top.run({"submodule", "--quiet", "init"});
        Strings missing;
        for (const auto& entry : split_entries(git_.run({"ls-files", "-z", "--stage"}))) {
            if (!entry.starts_with("160000 ")) continue;
            const std::string path = entry.substr(entry.find('\t') + 1);
            if (const std::string folder = snapshot_ ? value_of(snapshot_->submodules, path) : ""; !folder.empty()) {
                fill_submodule(path, split(entry, ' ').at(1), Snapshot::open(folder));
            } else {
                missing.push_back(path);
            }
        }
        if (!missing.empty()) clone_submodules(missing);
        git_.run({"submodule", "--quiet", "absorbgitdirs"});
        git_.run({"submodule", "--quiet", "foreach", "--recursive", "git config --local gc.auto 0"});
    }

    void clone_submodules(const Strings& paths) const {
        Strings arguments{"submodule", "--quiet", "update", "--init", "--force"};
        if (request_.depth > 0) arguments.push_back(fmt::format("--depth={}", request_.depth));
        if (request_.submodules == Submodules::recursive) arguments.emplace_back("--recursive");
        arguments.emplace_back("--");
        append(arguments, paths);
        Git git = git_.with_variable("GIT_LFS_SKIP_SMUDGE", request_.lfs ? "0" : "1");
        for (const auto& [key, value] : request_.submodule_urls) git = git.with_config(key, value);
        git.run(arguments);
    }

    void fill_submodule(const std::string& path, const std::string& commit, const Snapshot& snapshot) const {
        Checkout inner = request_;
        inner.folder /= path;
        inner.url = snapshot.remote_url;
        inner.origin = snapshot.remote_url;
        inner.snapshot = snapshot;
        inner.reaches_origin = false;
        inner.persist_credentials = false;
        inner.ref.clear();
        inner.commit = commit;
        inner.sparse.clear();
        inner.tags = false;
        if (inner.submodules == Submodules::top_level) inner.submodules = Submodules::none;
        // An earlier checkout has moved the submodule's repository into this one.
        if (const auto moved = os::exists(inner.folder / ".git")
                                   ? git_.in(inner.folder).ask({"rev-parse", "--absolute-git-dir"})
                                   : std::nullopt;
            moved && os::is_within(*moved, os::canonical(request_.folder)))
            os::remove_tree(*moved);
        check_out(base_, inner, warn_);
    }

    const Git& base_;
    Checkout request_;
    const Warn& warn_;
    Git git_;
    /// That of the request, unless it lacks what is asked for.
    std::optional<Snapshot> snapshot_;
};

}  // namespace

RemoteRef check_out(const Git& git, const Checkout& request, const Warn& warn) {
    return CheckoutBuilder(git, request, warn).fill();
}

}  // namespace ciorch::git
