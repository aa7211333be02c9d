#include "ciorch/git/working_tree.hpp"

#include <algorithm>
#include <cctype>

#include "ciorch/os/captured_process.hpp"
#include "ciorch/os/platform.hpp"

#include "commits.hpp"

namespace ciorch::git {
namespace {

/// With only the characters that GitHub allows, since the name becomes a path that scripts rarely quote.
std::string as_repository_name(std::string name) {
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
    return name;
}

void read_config(WorkingTree& tree, const std::optional<std::string>& listing) {
    for (const auto& entry : split_entries(listing.value_or(""))) {
        const auto line_end = entry.find('\n');
        const std::string key = entry.substr(0, line_end);
        const std::string value = line_end == std::string::npos ? "true" : entry.substr(line_end + 1);
        if (!key.starts_with("remote.")) {
            tree.config[key] = value;
        } else if (key.ends_with(".promisor")) {
            tree.is_partial = tree.is_partial || value == "true";
        } else if (key == "remote.origin.url" || tree.remote_url.empty()) {
            tree.remote_url = without_credentials(value);
        }
    }
}

/// For the commit and the refs that point at it.
Strings head_arguments() {
    Strings arguments = log_arguments("%x00%D");
    append(arguments, {"-1", "--decorate=full", "--decorate-refs=HEAD", "--decorate-refs=refs/heads/",
                       "--decorate-refs=refs/tags/", "HEAD", "--"});
    return arguments;
}

void read_head(WorkingTree& tree, const std::optional<std::string>& shown) {
    const Strings fields = split(shown.value_or(""), '\0');
    if (fields.size() != commit_fields + 1) {
        tree.ref = tree.git().ask({"symbolic-ref", "HEAD"}).value_or(tree.ref);
        return;
    }
    tree.head = to_commit(fields);
    const Strings labels = split(replace_all(fields.back(), ", ", " "), ' ');
    const auto marker = std::ranges::find_if(labels, [](const auto& word) { return word == "->" || word == "tag:"; });
    tree.ref = marker == labels.end() ? "refs/heads/HEAD" : *(marker + 1);
}

std::string find_default_branch(const WorkingTree& tree) {
    constexpr std::string_view pointer = "ref: refs/remotes/origin/";
    const std::string head = os::exists(tree.common_dir / "reftable")
                                 ? "ref: " + tree.git().ask({"symbolic-ref", "refs/remotes/origin/HEAD"}).value_or("")
                                 : os::read_file(tree.common_dir / "refs/remotes/origin/HEAD").value_or("");
    if (head.starts_with(pointer)) return std::string(trim(head).substr(pointer.size()));
    if (tree.ref == "refs/heads/main" || tree.ref == "refs/heads/master") return Path(tree.ref).filename();
    const auto known = tree.git().ask({"for-each-ref", "--format=%(refname)", "refs/heads/main", "refs/heads/master",
                                       "refs/remotes/origin/main", "refs/remotes/origin/master"});
    const Strings names = nonblank_lines(known.value_or(""));
    return names.empty() ? "main" : Path(names[0]).filename().string();
}

/// git lists a repository inside the tree as one entry that ends in a slash.
void add_untracked(const Git& git, const std::string& prefix, const std::string& entry, std::vector<Change>& changes) {
    if (!entry.ends_with('/')) {
        changes.push_back({prefix + entry});
        return;
    }
    const Git inner = Git(git.folder() / entry, os::environment_variables());
    for (const auto& file :
         split_entries(inner.run({"ls-files", "-z", "--cached", "--others", "--exclude-standard"}))) {
        if (file.ends_with('/') || !os::is_folder(inner.folder() / file))
            add_untracked(inner, prefix + entry, file, changes);
    }
}

}  // namespace

WorkingTree WorkingTree::find(const Path& folder, const std::function<void()>& meanwhile) {
    WorkingTree tree{folder};
    const Git git = tree.git();
    if (!git.is_installed()) {
        meanwhile();
        return tree;
    }
    // In parallel, since these three commands would be a third of a short run's time.
    os::CapturedProcess head(git.command(head_arguments()));
    os::CapturedProcess config(
        git.command({"config", "-z", "--get-regexp",
                     R"(^(remote\..*\.(url|promisor)|core\.(filemode|autocrlf|symlinks)|extensions\.objectformat)$)"}));
    os::CapturedProcess folders(git.command({"rev-parse", "--show-toplevel", "--git-common-dir"}));
    meanwhile();
    const os::Captured found = folders.finish();
    if (!found.status.ok()) {
        if (found.errors.contains("not a git repository (or any")) return {folder};
        throw Error("git cannot read the repository at {}: {}", folder.string(), failure_message(found));
    }
    const Strings lines = split(found.output, '\n');
    read_config(tree, answer_of("config", config.finish()));
    read_head(tree, answer_of("log", head.finish()));
    tree.root = lines.at(0);
    tree.common_dir = os::weakly_canonical(folder / lines.at(1));

    tree.default_branch = find_default_branch(tree);
    return tree;
}

Git WorkingTree::git() const {
    return Git(root, os::environment_variables()).with_config("core.fsmonitor", "false");
}

std::string WorkingTree::repository_name() const {
    Strings segments = split(replace_all(remote_url, ":", "/"), '/');
    std::erase(segments, "");
    const bool hosted = remote_url.contains(':') && !remote_url.starts_with("file:") && segments.size() >= 3;
    if (!hosted) return "local/" + as_repository_name(root.has_filename() ? root.filename().string() : "root");
    std::string name = as_repository_name(segments[segments.size() - 2]) + "/" + as_repository_name(segments.back());
    return name.ends_with(".git") ? name.substr(0, name.size() - 4) : name;
}

std::vector<Change> WorkingTree::changes(const Path& scratch) const {
    std::vector<Change> found;
    const Git here = git().with_config("lfs.storage", scratch / "lfs");
    if (common_dir.empty()) {
        const os::TemporaryFolder empty(scratch, "list-");
        here.run({"init", "--quiet", "--bare", "--template=", empty.path()});
        const Git lister = here.with_variable("GIT_DIR", empty.path()).with_variable("GIT_WORK_TREE", root);
        for (const auto& entry : split_entries(lister.run({"ls-files", "-z", "--others", "--exclude-standard"}))) {
            add_untracked(here, "", entry, found);
        }
        return found;
    }
    // `git status` does not look at files that are marked skip-worktree (S) or assume-unchanged (lower case).
    for (const auto& entry : split_entries(here.run({"ls-files", "-z", "-v"}))) {
        const bool is_marked = entry[0] == 'S' || std::islower(static_cast<unsigned char>(entry[0])) != 0;
        if (is_marked && os::exists(root / entry.substr(2))) found.push_back({entry.substr(2)});
    }
    const Strings removals{" D", "D ", "AD", "MD", "TD", "DD"};
    for (const auto& entry : split_entries(here.run(
             {"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"}))) {
        if (entry.starts_with("??")) {
            add_untracked(here, "", entry.substr(3), found);
        } else {
            found.push_back({entry.substr(3), contains(removals, entry.substr(0, 2))});
        }
    }
    return found;
}

std::optional<Strings> WorkingTree::changed_since(const std::string& base) const {
    const auto committed = git().ask({"diff-tree", "-r", "--name-only", "--no-renames", "--ignore-submodules=none",
                                      "-z", "--end-of-options", base, "HEAD", "--"});
    if (!committed) return std::nullopt;
    Strings paths = split_entries(*committed);
    const os::TemporaryFolder scratch(os::temp_directory_path(), "ciorch-");
    for (Change& change : changes(scratch.path())) paths.push_back(std::move(change.path));
    std::ranges::sort(paths);
    paths.erase(std::ranges::unique(paths).begin(), paths.end());
    return paths;
}

std::optional<std::string> WorkingTree::merge_base(const Strings& revisions) const {
    for (const auto& revision : revisions) {
        if (auto base = head ? git().ask({"merge-base", "--end-of-options", revision, "HEAD"}) : std::nullopt)
            return base;
    }
    return std::nullopt;
}

}  // namespace ciorch::git
