#include "ciorch/git/repository.hpp"

#include <algorithm>
#include <cctype>
#include <climits>

#include "bare.hpp"
#include "commits.hpp"
#include "object_reader.hpp"
#include "snapshot_folder.hpp"

namespace ciorch::git {
namespace {

/// For all files of one read(). A small commit can name one large file any number of times.
constexpr std::size_t most_bytes_read = std::size_t{256} << 20;

std::vector<Commit> log_commits(const Git& git, const Strings& options, const Strings& revisions) {
    Strings arguments = log_arguments();
    append(arguments, {"-z", "--ignore-missing", "--stdin"});
    append(arguments, options);
    const Strings fields = split(git.run(arguments, join(revisions, "\n") + "\n"), '\0');
    std::vector<Commit> commits;
    for (std::size_t i = 0; i + commit_fields <= fields.size(); i += commit_fields)
        commits.push_back(to_commit(std::span(fields).subspan(i)));
    return commits;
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
    folder_ = std::filesystem::absolute(folder_);
}

std::optional<std::string> Repository::resolve(const std::string& revision) const {
    // Not left to git, which would take a missing refs/heads/a for the tag of that name.
    if (!is_commit_id(revision)) return read_ref(folder_, revision);
    std::string id = revision;
    std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::tolower(c); });
    return !read_head_ref(folder_).empty() && is_object_id(id, uses_sha256(folder_)) ? std::optional(id) : std::nullopt;
}

bool Repository::has_commit(const std::string& commit) const {
    const auto id = resolve(commit);
    return id && !peel_to_commits(git_at(folder_), {*id}).at(0).empty();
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
    auto tag = first_tag;
    for (auto& commit : peel_to_commits(git_at(folder_), tags)) (tag++)->second = std::move(commit);
    std::erase_if(refs, [](const auto& ref) { return ref.second.empty(); });
    return refs;
}

std::optional<std::string> Repository::find_commit(const std::string& digits) const {
    if (digits.size() < 7 || digits.find_first_not_of("0123456789abcdef") != std::string::npos) return std::nullopt;
    const auto commit = git_at(folder_).ask({"rev-parse", "--verify", "--quiet", digits + "^{commit}"});
    return commit && commit->starts_with(digits) ? commit : std::nullopt;
}

std::optional<Repository::Contents> Repository::read(const std::string& revision, const Strings& folders,
                                                     std::size_t limit) const {
    const auto id = resolve(revision);
    if (!id) return std::nullopt;
    const Git git = git_at(folder_);
    ObjectReader reader(git);  // first, so that it starts while the other process runs
    const auto found = log_commits(git, {"-1"}, {*id + "^{commit}"});
    if (found.empty()) return std::nullopt;

    Contents contents{found.front()};
    std::size_t total = 0;
    const auto add_file = [&](const std::string& path, const std::string& blob) {
        auto bytes = reader.read(blob, limit);
        if (!bytes) throw Error("{} lacks the content of {}", folder_.string(), printable(path));
        total += bytes->size();
        if (total > most_bytes_read)
            throw Error("the YAML files of {} are larger than {} in all", contents.commit.id,
                        format_size(most_bytes_read));
        contents.files[path] = std::move(*bytes);
    };
    for (const auto& folder : folders) {
        const auto tree = reader.find(contents.commit.id, folder);
        if (tree && tree->is_link()) contents.links.push_back(folder);
        if (!tree || !tree->is_folder()) continue;
        for (const TreeEntry& entry : reader.entries(tree->id)) {
            if (!is_yaml_name(entry.name)) continue;
            const std::string path = (Path(folder) / entry.name).lexically_normal();
            if (entry.is_link()) contents.links.push_back(path);
            if (entry.is_file()) add_file(path, entry.id);
        }
    }
    return contents;
}

Result<std::string> Repository::read_file(const std::string& commit, const std::string& path, std::size_t limit) const {
    const auto id = resolve(commit);
    std::optional<ObjectReader> reader;
    if (!id || !reader.emplace(git_at(folder_)).read(*id + "^{commit}", 0))
        return failed("there is no commit '{}'", printable(commit));
    const auto entry = reader->find(*id, path);
    if (entry && !entry->is_file()) return failed("'{}' is not a file in {}", printable(path), commit);
    auto bytes = entry ? reader->read(entry->id, limit) : std::nullopt;
    if (!bytes) return failed("there is no file '{}' in {}", printable(path), commit);
    return std::move(*bytes);
}

std::optional<Strings> Repository::changed(const std::string& from, const std::string& to) const {
    const auto older = resolve(from);
    const auto newer = resolve(to);
    return older && newer ? changed_paths(git_at(folder_), *older + "^{commit}", *newer + "^{commit}") : std::nullopt;
}

std::optional<std::string> Repository::merge_base(const std::string& a, const std::string& b) const {
    const auto first = resolve(a);
    const auto second = resolve(b);
    return first && second ? git_at(folder_).ask({"merge-base", *first, *second}) : std::nullopt;
}

std::vector<Commit> Repository::commits(const Strings& known, const std::string& to, std::size_t most) const {
    const auto last = resolve(to);
    if (!last) return {};
    Strings revisions{*last + "^{commit}"};
    for (const auto& revision : known) {
        if (const auto id = resolve(revision)) revisions.push_back("^" + *id + "^{commit}");
    }
    const std::string count = fmt::format("--max-count={}", std::min<std::size_t>(most, INT_MAX));
    return log_commits(git_at(folder_), {count, "--date-order", "--reverse"}, revisions);
}

Result<std::string> Repository::merge(const std::string& base, const std::string& head) const {
    // An object that a loss of power left empty would stand in the way of the same merge for ever.
    const Git git = git_at(folder_).with_config("core.fsync", "loose-object");
    Strings parents;
    Timestamp time = 0;
    for (const auto& revision : {base, head}) {
        const auto id = resolve(revision);
        const auto shown = id ? git.ask({"rev-list", "--timestamp", "-1", *id + "^{commit}", "--"}) : std::nullopt;
        if (!shown) return failed("there is no commit '{}'", printable(revision));
        const Strings fields = split(*shown, ' ');
        const auto seconds = std::min<std::uint64_t>(parse_count(fields.at(0)).value_or(0), UINT_MAX);
        time = std::max(time, static_cast<Timestamp>(seconds) * 1000);
        parents.push_back(fields.at(1));
    }
    const auto tree = merge_trees(git, parents[0], parents[1]);
    if (!tree) return std::unexpected(tree.error());
    return write_merge(git, *tree, parents[0], parents[1], time);
}

Snapshot Repository::snapshot(const std::string& commit, const std::string& ref, const Path& parent) const {
    if (!ref.empty() && !is_ref_name(ref)) throw Error("'{}' is not the full name of a ref", printable(ref));
    StringMap refs = read_refs(folder_);
    const auto id = resolve(commit);
    const std::string present = value_of(refs, ref);
    const bool is_branch = ref.starts_with(branch_prefix);
    Strings peeled{present, present};
    if (!is_branch || id != present)
        peeled = id ? peel_to_commits(git_at(folder_), {*id, present.empty() ? *id : present}) : Strings(2);
    if (peeled.at(0).empty()) throw Error("there is no commit '{}'", printable(commit));
    // An annotated tag that still leads to the commit stays as it is.
    if (!ref.empty() && (present.empty() || peeled.at(1) != peeled[0])) {
        std::erase_if(refs, [&](const auto& other) { return refs_collide(other.first, ref); });
        refs[ref] = peeled[0];
    }

    Snapshot made{.folder = make_snapshot_folder(pool_of(parent, folder_.native())),
                  .commit = peeled[0],
                  .remote_url = without_credentials(remote_.url),
                  .object_folders = {objects()},
                  .can_push = true};
    try {
        lay_out(made.folder, {.head = is_branch ? ref : read_head_ref(folder_),
                              .uses_sha256 = made.commit.size() == 64,
                              .borrowed = made.object_folders});
        write_refs(made.folder, refs);
        made.name_pull_request(ref, made.commit, made.commit + "^2");
        write_manifest(made);
    } catch (const Error&) {
        os::remove_tree(made.folder);
        throw;
    }
    return made;
}

}  // namespace ciorch::git
