// The members of Repository that change it.

#include "ciorch/git/repository.hpp"
#include "ciorch/os/platform.hpp"

#include "bare.hpp"
#include "remote_access.hpp"

namespace ciorch::git {
namespace {

/// A mirror with more packs is repacked. The higher limit is for a fetch that somebody waits for.
constexpr std::size_t most_packs_when_idle = 24;
constexpr std::size_t most_packs = 200;

bool remove_stale_refs(const Path& folder) {
    bool removed = false;
    for (const Path& entry : os::list_folder(folder)) {
        if (os::is_folder(entry)) {
            removed |= remove_stale_refs(entry);
        } else if (entry.extension() == ".lock" || os::size_of(entry) == 0) {
            removed |= os::remove_tree(entry);
        }
    }
    return removed;
}

/// Removes what a killed git, or a loss of power, leaves behind. Returns whether any of it could make a command fail.
bool remove_leftovers(const Path& mirror) {
    for (const Path& file : os::list_folder(mirror / "objects/pack")) {
        const std::string name = file.filename();
        if (name.starts_with("tmp_") || name.starts_with(".tmp-") || name.ends_with(".keep")) os::remove_tree(file);
    }
    bool removed = remove_stale_refs(mirror / "refs");
    for (const Path& file : os::list_folder(mirror)) {
        if (file.extension() == ".lock" || file.filename() == "packed-refs.new") removed |= os::remove_tree(file);
    }
    return removed;
}

Result<std::string> fetch_refs(const Path& mirror, const RemoteAccess& access, const Strings& refs) {
    // The stall limit watches the progress output.
    const Strings options{"fetch",
                          "--progress",
                          "--prune",
                          "--no-tags",
                          "--no-recurse-submodules",
                          "--no-auto-maintenance",
                          "--no-write-commit-graph",
                          "--no-write-fetch-head"};
    try {
        auto done = access.attempt(options, refs);
        return !done && remove_leftovers(mirror) ? access.attempt(options, refs) : done;
    } catch (const Error&) {
        remove_leftovers(mirror);  // or each stall would leave a part of a pack
        throw;
    }
}

/// From a listing with `--symref`. A new repository's HEAD may name a branch that was never pushed.
std::string choose_default_branch(const Strings& listing) {
    Strings branches;
    for (const auto& line : listing) {
        const Strings fields = split(line, '\t');
        const bool is_head = fields.back() == "HEAD" && line.starts_with("ref: ");
        const std::string name = is_head ? fields[0].substr(5) : fields.back();
        if (!name.starts_with(branch_prefix) || !is_ref_name(name)) continue;
        if (is_head) return name;
        branches.push_back(name);
    }
    if (branches.empty() || contains(branches, "refs/heads/main")) return "refs/heads/main";
    return contains(branches, "refs/heads/master") ? "refs/heads/master" : branches.front();
}

/// Lays the mirror out, with the remote's default branch and, while it has no objects, the remote's format of ids.
void learn_layout(const Path& mirror, const RemoteAccess& access) {
    const Strings listing =
        nonblank_lines(access.run({"ls-remote", "--symref"}, {"HEAD", "refs/heads/*", "refs/tags/*"}));
    const bool was_sha256 = uses_sha256(mirror);
    const bool is_sha256 = listing.empty() ? was_sha256 : listing.back().find('\t') == 64;
    if (is_sha256 != was_sha256 && !os::list_names(mirror / "objects/pack").empty())
        access.fail(fmt::format("it uses {}, unlike the copy in {}", is_sha256 ? "SHA-256" : "SHA-1", mirror.string()));
    init_bare(mirror, {.head = choose_default_branch(listing), .uses_sha256 = is_sha256});
}

void make_if_missing(const Path& mirror) {
    const Path identity = identity_file(mirror / "objects");
    if (os::exists(identity)) return;
    init_bare(mirror, {});
    os::replace_file(identity, os::random_hex(16));
}

void repack_above(const Path& mirror, std::size_t packs) {
    if (!needs_repack(mirror / "objects", packs)) return;
    remove_leftovers(mirror);
    const Git git = git_at(mirror);
    join_packs(git);
    git.run({"pack-refs", "--all"});
}

}  // namespace

void Repository::fetch(bool learn_default_branch) const try {
    make_if_missing(folder_);
    const RemoteAccess access(folder_, remote_);
    const std::string url = without_credentials(remote_.url);
    const auto lacks_default_branch = [&] { return !read_ref(folder_, read_head_ref(folder_)); };
    const Path source_file = folder_ / "source";  // the URL that the default branch was learnt from
    const bool is_new = os::read_file(source_file) != url || lacks_default_branch();
    if (is_new) remove_leftovers(folder_);
    if (is_new || learn_default_branch) learn_layout(folder_, access);

    if (const auto done = fetch_refs(folder_, access, {"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"});
        !done)
        access.fail(done.error());
    if (is_new) {
        git_at(folder_).run({"pack-refs", "--all"});
        os::replace_file(source_file, url);
    } else if (lacks_default_branch()) {
        learn_layout(folder_, access);
    }
    repack_above(folder_, learn_default_branch ? most_packs_when_idle : most_packs);
} catch (const std::exception& error) {
    throw TemporaryError("{}", error.what());
}

bool Repository::fetch_commit(const std::string& commit, const std::string& ref) const try {
    if (!is_commit_id(commit)) return false;
    if (read_refs(folder_).empty()) fetch(false);
    if (!commit_of(commit).empty()) return true;
    if (!resolve(commit)) return false;
    repack_above(folder_, most_packs);

    // What arrives needs no ref, since nothing is ever dropped.
    const RemoteAccess access(folder_, remote_);
    if (is_ref_name(ref) && fetch_refs(folder_, access, {ref}) && !commit_of(commit).empty()) return true;
    if (fetch_refs(folder_, access, {commit})) return !commit_of(commit).empty();
    // Servers differ in how they report a missing commit. If this call succeeds, the commit is missing and the remote
    // is up.
    access.run({"ls-remote", "--heads"}, {});
    return false;
} catch (const std::exception& error) {
    throw TemporaryError("{}", error.what());
}

}  // namespace ciorch::git
