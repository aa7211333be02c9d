#include "ciorch/git/checkout.hpp"

#include "bare.hpp"

namespace ciorch::git {
namespace {

using Warn = std::function<void(const std::string&)>;

std::string quote_config(std::string_view value) {
    return '"' + replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + '"';
}

/// Written to the file directly, since a command line would show a credential to every user of the machine.
std::string config_entry(std::string_view key, std::string_view value) {
    const auto first = key.find('.');
    const auto last = key.rfind('.');
    const std::string subsection = first == last ? "" : " " + quote_config(key.substr(first + 1, last - first - 1));
    return fmt::format("[{}{}]\n\t{} = {}\n", key.substr(0, first), subsection, key.substr(last + 1),
                       quote_config(value));
}

std::string push_config(const Snapshot& snapshot) {
    // A push to the snapshot would seem to work and publish nothing.
    if (!snapshot.can_push) return config_entry("remote.origin.pushurl", "/a-local-ciorch-run-cannot-push");
    const std::string url(without_trailing_slashes(snapshot.remote_url));
    std::string config = config_entry("remote.origin.pushurl", url);
    // For a step's own `git lfs pull`, since a server's copy has no large files.
    if (url.starts_with("http"))
        config += config_entry("remote.origin.lfsurl", url + (url.ends_with(".git") ? "/info/lfs" : ".git/info/lfs"));
    return config;
}

class Filler {
public:
    Filler(const Git& base, Checkout request, const Warn& warn)
        : base_(base), request_(std::move(request)), warn_(warn), git_(base.in(request_.folder)) {
        git_ = git_.with_variable("GIT_LFS_SKIP_SMUDGE", "1")
                   .with_config("core.fsync", "none")
                   .with_config("maintenance.auto", "false");
        for (const auto& [key, value] : request_.credentials) git_ = git_.with_config(key, value);
    }

    RemoteRef fill() {
        os::make_folders(request_.folder);
        RemoteRef target = resolve();
        prepare_repository(target);
        fetch(target);
        narrow();
        if (const auto branch = branch_of(target)) {
            git_.run({"checkout", "--quiet", "--force", "-B", *branch, "refs/remotes/origin/" + *branch, "--"});
        } else {
            git_.run({"checkout", "--quiet", "--force", "--detach", target.commit, "--"});
        }
        if (request_.lfs) fetch_large_files();
        if (request_.submodules != Submodules::none && os::exists(request_.folder / ".gitmodules")) fill_submodules();
        keep_credentials(request_);
        return target;
    }

private:
    Path config_file() const { return request_.folder / ".git/config"; }
    const std::string& origin() const { return request_.snapshot ? request_.snapshot->folder : request_.url; }

    static std::optional<std::string> branch_of(const RemoteRef& ref) {
        if (!ref.name.starts_with(branch_prefix) || ref.name == "refs/heads/HEAD") return std::nullopt;
        return ref.name.substr(branch_prefix.size());
    }

    RemoteRef resolve() {
        if (!request_.commit.empty()) {
            if (request_.snapshot && request_.commit != request_.snapshot->commit &&
                !git_.ask({"--git-dir", origin(), "cat-file", "-e", request_.commit + "^{commit}"})) {
                leave_snapshot(request_.commit);
            }
            return {request_.ref, request_.commit};
        }
        const std::string wanted = request_.ref.empty() ? "HEAD" : request_.ref;
        if (auto found = find_remote_ref(git_, origin(), wanted)) return *found;
        if (!request_.snapshot) throw Error("{} has no branch or tag '{}'", request_.url, wanted);
        leave_snapshot(wanted);
        return resolve();
    }

    void leave_snapshot(const std::string& wanted) {
        if (request_.url.empty()) throw Error("the repository has no branch, tag or commit '{}'", wanted);
        warn_(fmt::format("'{}' is not in the local repository; fetching it from {}", wanted, request_.url));
        request_.snapshot.reset();
    }

    void prepare_repository(const RemoteRef& target) {
        if (os::is_folder(request_.folder / ".git") &&
            git_.ask({"config", "--local", "remote.origin.url"}) == origin()) {
            if (request_.clean) git_.run({"clean", "-ffdxq"});
            git_.ask({"checkout", "--quiet", "--detach"});
            git_.ask({"config", "--local", "--unset-all", "--", token_config(request_.url, "").first});
            if (request_.sparse.empty() && os::exists(request_.folder / ".git/info/sparse-checkout")) {
                git_.run({"sparse-checkout", "disable"});
            }
            return;
        }
        for (const Path& entry : os::list_folder(request_.folder)) os::remove_tree(entry);
        git_.with_variable("GIT_DEFAULT_HASH", target.commit.size() == 64 ? "sha256" : "sha1").run({"init", "--quiet"});
        std::string config = config_entry("gc.auto", "0") + config_entry("remote.origin.url", origin()) +
                             config_entry("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*");
        if (request_.snapshot) config += push_config(*request_.snapshot);
        os::append_to_file(config_file(), config);
    }

    void borrow_objects(const Snapshot& snapshot) const {
        // Its own folder holds the commits of merged_into().
        os::write_file(request_.folder / ".git/objects/info/alternates",
                       fmt::format("{}\n{}/objects\n", join(snapshot.object_folders, "\n"), snapshot.folder));
    }

    /// Copying a long history for every cell would take minutes.
    void borrow_history(const Snapshot& snapshot) const {
        borrow_objects(snapshot);
        os::remove_tree(request_.folder / ".git/shallow");
        if (const auto shallow = os::read_file(Path(snapshot.folder) / "shallow")) {
            os::write_file(request_.folder / ".git/shallow", *shallow);
            warn_("the local repository is a shallow clone, so the history is not complete");
        }
    }

    /// What a fetch of depth 1 leaves, without its hashing every file again.
    void copy_commit(const Snapshot& snapshot, const std::string& commit) const {
        const Path repository = request_.folder / ".git";
        borrow_objects(snapshot);
        os::write_file(repository / "shallow", commit + "\n");
        git_.run({"pack-objects", "--quiet", "--revs", "--window=0", "--delta-base-offset", ".git/objects/pack/pack"},
                 commit + "\n");
        os::remove_tree(repository / "objects/info/alternates");
        os::write_file(repository / "FETCH_HEAD", fmt::format("{0}\t\t'{0}' of {1}\n", commit, origin()));
    }

    void transfer(const RemoteRef& target) const {
        const bool whole = request_.depth == 0;
        if (whole && request_.snapshot) borrow_history(*request_.snapshot);
        Strings arguments{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow", "--keep"};
        if (!whole) arguments.push_back(fmt::format("--depth={}", request_.depth));
        const bool is_partial = request_.snapshot && request_.snapshot->is_partial;
        if (is_partial) {
            borrow_objects(*request_.snapshot);
            arguments.emplace_back("--filter=blob:none");
        }
        if (!request_.snapshot) {
            if (whole && os::exists(request_.folder / ".git/shallow")) arguments.emplace_back("--unshallow");
            const std::string filter =
                request_.filter.empty() && !request_.sparse.empty() ? "blob:none" : request_.filter;
            if (!filter.empty()) arguments.push_back("--filter=" + filter);
        }
        arguments.emplace_back("origin");
        if (whole) arguments.emplace_back("+refs/heads/*:refs/remotes/origin/*");
        if (whole || request_.tags) arguments.emplace_back("+refs/tags/*:refs/tags/*");
        const bool is_tag = target.name.starts_with("refs/tags/");
        if (is_tag && request_.commit.empty()) arguments.push_back(fmt::format("+{0}:{0}", target.name));
        arguments.push_back(target.commit);
        git_.run(arguments);

        if (is_partial) {
            // What the user's repository lacks comes on demand from its remote, as it would there.
            os::append_to_file(config_file(), config_entry("remote.upstream.url", request_.url) +
                                                  config_entry("remote.upstream.promisor", "true"));
            git_.ask({"config", "--unset", "remote.origin.promisor"});
            git_.ask({"config", "--unset", "remote.origin.partialclonefilter"});
        }
    }

    void fetch(const RemoteRef& target) const {
        const bool is_tag = target.name.starts_with("refs/tags/");
        const bool is_one_commit = request_.depth == 1 && !request_.tags && !is_tag;
        if (is_one_commit && request_.snapshot && !request_.snapshot->is_partial &&
            !os::exists(request_.folder / ".git/FETCH_HEAD")) {
            copy_commit(*request_.snapshot, target.commit);
        } else {
            transfer(target);
        }
        if (const auto branch = branch_of(target)) {
            git_.run({"update-ref", "refs/remotes/origin/" + *branch, target.commit});
        } else if (is_tag &&
                   git_.ask({"rev-parse", "--verify", "--quiet", target.name + "^{commit}"}) != target.commit) {
            git_.run({"update-ref", target.name, target.commit});
        } else if (target.name.starts_with("refs/pull/")) {
            git_.run({"update-ref", "refs/remotes/" + target.name.substr(5), target.commit});
        }
    }

    void narrow() const {
        if (request_.sparse.empty()) return;
        // Before 2.35, `set` takes an option for one more pattern.
        git_.run({"sparse-checkout", "init", request_.sparse_cone ? "--cone" : "--no-cone"});
        git_.run({"sparse-checkout", "set", "--stdin"}, join(request_.sparse, "\n") + "\n");
    }

    void fetch_large_files() const {
        if (!git_.ask({"lfs", "install", "--local", "--force"}))
            throw Error("'lfs: true' needs git-lfs, which is not on the PATH");
        Git lfs = git_.with_variable("GIT_LFS_SKIP_SMUDGE", "0");
        if (request_.snapshot) {
            // LFS looks for content beside each alternate object folder before it downloads.
            lfs = lfs.with_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", join(request_.snapshot->object_folders, ":"));
        }
        const bool has_upstream = request_.snapshot && !request_.url.empty();
        if (has_upstream) lfs = lfs.with_config("remote.upstream.url", request_.url);
        lfs.run({"lfs", "pull", has_upstream ? "upstream" : "origin"});
    }

    /// Those that the user has come from their snapshots, and the others from their own remotes.
    void fill_submodules() const {
        Git remote = git_;
        if (request_.snapshot && !request_.url.empty()) remote = remote.with_config("remote.origin.url", request_.url);
        remote.run({"submodule", "--quiet", "init"});
        Strings missing;
        for (const auto& entry : split_entries(git_.run({"ls-files", "-z", "--stage"}))) {
            if (!entry.starts_with("160000 ")) continue;
            const std::string path = entry.substr(entry.find('\t') + 1);
            if (const std::string folder = request_.snapshot ? value_of(request_.snapshot->submodules, path) : "";
                !folder.empty()) {
                fill_submodule(path, split(entry, ' ').at(1), Snapshot::open(folder));
            } else {
                missing.push_back(path);
            }
        }
        if (missing.empty()) return;
        Strings arguments{"submodule", "--quiet", "update", "--init", "--force"};
        if (request_.depth > 0) arguments.push_back(fmt::format("--depth={}", request_.depth));
        if (request_.submodules == Submodules::recursive) arguments.emplace_back("--recursive");
        arguments.emplace_back("--");
        arguments.insert(arguments.end(), missing.begin(), missing.end());
        git_.with_variable("GIT_LFS_SKIP_SMUDGE", request_.lfs ? "0" : "1").run(arguments);
    }

    void fill_submodule(const std::string& path, const std::string& commit, const Snapshot& snapshot) const {
        Checkout inner = request_;
        inner.folder /= path;
        inner.url = snapshot.remote_url;
        inner.snapshot = snapshot;
        inner.ref.clear();
        inner.commit = commit;
        inner.sparse.clear();
        inner.tags = false;
        if (inner.submodules == Submodules::top_level) inner.submodules = Submodules::none;
        check_out(base_, inner, warn_);
    }

    const Git& base_;
    Checkout request_;
    const Warn& warn_;
    Git git_;
};

}  // namespace

void keep_credentials(const Checkout& request) {
    if (!request.persist_credentials) return;
    for (const auto& [key, value] : request.credentials)
        os::append_to_file(request.folder / ".git/config", config_entry(key, value));
}

RemoteRef check_out(const Git& git, const Checkout& request, const Warn& warn) {
    return Filler(git, request, warn).fill();
}

}  // namespace ciorch::git
