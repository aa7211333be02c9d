#include "ciorch/git/repository.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <map>

#include "bare.hpp"
#include "commits.hpp"
#include "object_reader.hpp"
#include "snapshot_folder.hpp"

namespace ciorch::git {
namespace {

/// The memory for one read() or changed(). A small commit can name one large file any number of times.
constexpr std::size_t most_bytes_read = std::size_t{256} << 20;

std::unique_ptr<ObjectReader> reader_for(const Path& mirror) {
    return uses_sha256(mirror) ? make_command_reader(mirror) : make_libgit2_reader(mirror);
}

/// libgit2's own diff visits unchanged folders too, and has no limit: a few trees that name each other many times can
/// stand for billions of files. Empty when the comparison is too large.
std::optional<Strings> compare_trees(ObjectReader& reader, const TreeEntry& from, const TreeEntry& to) {
    using Pair = std::array<TreeEntry, 2>;
    Strings paths;
    std::size_t cost = 0;
    for (std::map<std::string, Pair> pending{{"", {from, to}}}; !pending.empty();) {
        const auto next = pending.extract(pending.begin());
        const Pair& pair = next.mapped();
        if (pair[0].id == pair[1].id && pair[0].mode == pair[1].mode) continue;
        if (!pair[0].is_folder() && !pair[1].is_folder()) paths.push_back(next.key());
        for (std::size_t side = 0; side < 2; ++side) {
            if (!pair.at(side).is_folder()) continue;
            for (TreeEntry& entry : reader.entries(pair.at(side))) {
                const std::string path = next.key() + entry.name + (entry.is_folder() ? "/" : "");
                cost += path.size() + sizeof(Pair);
                if (cost > most_bytes_read) return std::nullopt;
                pending[path].at(side) = std::move(entry);
            }
        }
    }
    return paths;
}

bool is_yaml_name(const std::string& name) {
    return (name.ends_with(".yml") || name.ends_with(".yaml")) && !name.contains('/');
}

/// Whether one is the other's folder, which git does not allow.
bool refs_collide(const std::string& a, const std::string& b) {
    const auto is_in = [](const std::string& inner, const std::string& outer) {
        return inner.starts_with(outer) && inner[outer.size()] == '/';
    };
    return is_in(a, b) || is_in(b, a);
}

}  // namespace

Repository::Repository(Path folder, Remote remote) : folder_(std::move(folder)), remote_(std::move(remote)) {
    folder_ = os::absolute(folder_);
}

std::optional<std::string> Repository::resolve(const std::string& revision) const {
    // `git rev-parse` would resolve a missing refs/heads/a to a tag of that name.
    if (!is_commit_id(revision)) return read_ref(folder_, revision);
    std::string id = revision;
    std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::tolower(c); });
    return !read_head_ref(folder_).empty() && is_object_id(id, uses_sha256(folder_)) ? std::optional(id) : std::nullopt;
}

std::string Repository::commit_of(const std::string& revision) const {
    const auto id = resolve(revision);
    return id ? reader_for(folder_)->peel({*id}).at(0) : "";
}

Git Repository::git() const {
    return git_at(folder_);
}

std::string Repository::default_branch() const {
    const std::string head = read_head_ref(folder_);
    return head.starts_with(branch_prefix) ? head.substr(branch_prefix.size()) : "main";
}

StringMap Repository::refs() const {
    StringMap refs = read_refs(folder_);
    const auto first_tag = refs.lower_bound("refs/tags/");
    Strings tags;
    for (auto tag = first_tag; tag != refs.end(); ++tag) tags.push_back(tag->second);
    if (tags.empty()) return refs;
    auto tag = first_tag;
    for (auto& commit : reader_for(folder_)->peel(tags)) (tag++)->second = std::move(commit);
    std::erase_if(refs, [](const auto& ref) { return ref.second.empty(); });
    return refs;
}

std::optional<std::string> Repository::find_commit(const std::string& digits) const {
    if (digits.size() < 7 || digits.find_first_not_of("0123456789abcdef") != std::string::npos) return std::nullopt;
    const std::string commit = os::is_folder(objects()) ? reader_for(folder_)->peel({digits}).at(0) : "";
    return commit.starts_with(digits) ? std::optional(commit) : std::nullopt;
}

std::optional<Repository::Contents> Repository::read(const std::string& revision, const Strings& folders,
                                                     std::size_t limit) const {
    const std::string commit = commit_of(revision);
    if (commit.empty()) return std::nullopt;
    const auto reader = reader_for(folder_);
    Contents contents{reader->log(commit, {}, 1).at(0)};
    std::size_t total = 0;
    for (const auto& folder : folders) {
        const auto tree = reader->find(commit, folder);
        if (tree && tree->is_link()) contents.links.push_back(folder);
        if (!tree || !tree->is_folder()) continue;
        for (const TreeEntry& entry : reader->entries(*tree)) {
            if (!is_yaml_name(entry.name)) continue;
            const std::string path = (Path(folder) / entry.name).lexically_normal();
            if (entry.is_link()) contents.links.push_back(path);
            if (entry.is_file()) total += (contents.files[path] = reader->read_existing(entry.id, limit)).size();
            if (total > most_bytes_read)
                throw Error("the YAML files of {} are larger than {} in all", commit, format_size(most_bytes_read));
        }
    }
    return contents;
}

Result<std::string> Repository::read_file(const std::string& commit, const std::string& path, std::size_t limit) const {
    const std::string id = commit_of(commit);
    if (id.empty()) return failed("there is no commit '{}'", printable(commit));
    const auto reader = reader_for(folder_);
    const auto entry = reader->find(id, path);
    if (!entry) return failed("there is no file '{}' in {}", printable(path), commit);
    if (!entry->is_file()) return failed("'{}' is not a file in {}", printable(path), commit);
    return reader->read_existing(entry->id, limit);
}

std::optional<Strings> Repository::changed(const std::string& from, const std::string& to) const {
    const std::string older = commit_of(from);
    const std::string newer = commit_of(to);
    if (older.empty() || newer.empty()) return std::nullopt;
    const auto reader = reader_for(folder_);
    return compare_trees(*reader, reader->root(older), reader->root(newer));
}

std::optional<std::string> Repository::merge_base(const std::string& a, const std::string& b) const {
    const std::string first = commit_of(a);
    const std::string second = commit_of(b);
    return first.empty() || second.empty() ? std::nullopt : reader_for(folder_)->merge_base(first, second);
}

std::vector<Commit> Repository::commits(const Strings& known, const std::string& to, std::size_t most) const {
    const std::string last = commit_of(to);
    if (last.empty()) return {};
    Strings hidden;
    for (const auto& revision : known) hidden.push_back(commit_of(revision));
    std::erase(hidden, "");
    return reader_for(folder_)->log(last, hidden, most);
}

Result<std::string> Repository::merge(const std::string& base, const std::string& head) const {
    // Without fsync, a power cut could leave an empty object, which would make the same merge fail for ever.
    const Git git = git_at(folder_).with_config("core.fsync", "loose-object").with_time_limit(std::chrono::minutes(2));
    Strings parents;
    Timestamp time = 0;
    for (const auto& revision : {base, head}) {
        const std::string& commit = parents.emplace_back(commit_of(revision));
        if (commit.empty()) return failed("there is no commit '{}'", printable(revision));
        const Strings fields = split(git.run({"rev-list", "--timestamp", "-1", commit, "--"}), ' ');
        const auto seconds = std::min<std::uint64_t>(parse_count(fields.at(0)).value_or(0), UINT_MAX);
        time = std::max(time, static_cast<Timestamp>(seconds) * 1000);
    }
    const auto tree = merge_trees(git, parents[0], parents[1]);
    if (!tree) return std::unexpected(tree.error());
    try {
        return write_merge(git, *tree, parents[0], parents[1], time);
    } catch (const Error& error) {
        throw TemporaryError("{}", error.what());
    }
}

Snapshot Repository::snapshot(const std::string& commit, const std::string& ref, const Path& parent,
                              Pushing pushing) const {
    if (!ref.empty() && !is_ref_name(ref)) throw Error("'{}' is not the full name of a ref", printable(ref));
    StringMap refs = read_refs(folder_);
    const std::string id = commit_of(commit);
    const bool is_branch = ref.starts_with(branch_prefix);
    if (id.empty()) throw Error("there is no commit '{}'", printable(commit));
    // An annotated tag that still leads to the commit stays as it is.
    if (!ref.empty() && commit_of(value_of(refs, ref)) != id) {
        std::erase_if(refs, [&](const auto& other) { return refs_collide(other.first, ref); });
        refs[ref] = id;
    }

    Snapshot made{.folder = make_snapshot_folder(shared_folder(parent, folder_.native())),
                  .commit = id,
                  .remote_url = without_credentials(remote_.url),
                  .object_folders = {objects()},
                  .can_push = pushing == Pushing::to_remote};
    try {
        init_bare(made.folder, {.head = is_branch ? ref : read_head_ref(folder_),
                                .uses_sha256 = made.commit.size() == 64,
                                .borrowed = made.object_folders});
        write_refs(made.folder, refs);
        made.name_pull_request(ref, made.commit, made.commit + "^2");
        write_manifest(made);
    } catch (const Error& error) {
        os::remove_tree(made.folder);
        throw TemporaryError("{}", error.what());
    }
    return made;
}

}  // namespace ciorch::git
