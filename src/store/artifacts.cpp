// An artifact is ID.data, and ID.json, which is written last; for one that is set aside, ID.aside stands in its place.
// `index` has a line with the id and the tags of each: the hashes of its name, and of the cells that have added or
// removed it. A line is added before the change that it is for, so it may name an artifact that is not there. Whoever
// changes any of them holds their lock.

#include "ciorch/store/artifacts.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::store {
namespace {

using protocol::Artifact;

/// Makes ids unique across runs.
constexpr std::uint64_t ids_per_run = 1'000'000;

struct SetAside {
    Artifact artifact;
    /// The cell that has replaced or removed it.
    std::string by;
};
BOOST_DESCRIBE_STRUCT(SetAside, (), (artifact, by))

std::string name_tag(const std::string& name) {
    return "N" + sha256_hex(name).substr(0, 10);
}

std::string cell_tag(const std::string& cell) {
    return "C" + sha256_hex(cell).substr(0, 10);
}

/// It starts with the line break, so that a line that a full disk has cut short spoils no other.
std::string index_line(std::uint64_t id, const Strings& tags) {
    return fmt::format("\n{} {}", id, join(tags, " "));
}

}  // namespace

std::string Artifacts::key_of(std::uint64_t id, const char* extension) const {
    return fmt::format("{}/{}{}", prefix_, id, extension);
}

std::set<std::uint64_t> Artifacts::ids_with(std::string_view extension) const {
    std::set<std::uint64_t> ids;
    for (const std::string& name : blobs_.list(prefix_)) {
        const auto id = parse_count(name.substr(0, name.find('.')));
        if (id && name.ends_with(extension)) ids.insert(*id);
    }
    return ids;
}

std::set<std::uint64_t> Artifacts::ids_tagged(const std::string& tag) const {
    const Result<std::string> index = blobs_.read(prefix_ + "/index");
    if (!index) return ids_with(".data");
    std::set<std::uint64_t> ids;
    const std::boyer_moore_horspool_searcher searcher(tag.begin(), tag.end());
    for (auto at = index->begin(); (at = std::search(at, index->end(), searcher)) != index->end(); ++at) {
        const std::size_t line = index->rfind('\n', at - index->begin()) + 1;
        ids.insert(parse_count(index->substr(line, index->find(' ', line) - line)).value_or(0));
    }
    return ids;
}

void Artifacts::tag(std::uint64_t id, const Strings& tags) const {
    const std::string key = prefix_ + "/index";
    if (!blobs_.find(key)) {
        std::string lines;
        for (const Artifact& each : list()) lines += index_line(each.id, {name_tag(each.name), cell_tag(each.cell)});
        for (const std::uint64_t other : ids_with(".aside")) {
            const auto [each, by] = blobs_.read_record<SetAside>(key_of(other, ".aside")).value_or(SetAside());
            lines += index_line(other, {name_tag(each.name), cell_tag(each.cell), cell_tag(by)});
        }
        blobs_.write(key, lines);
    }
    blobs_.open_to_append(key)(index_line(id, tags));
}

std::optional<Artifact> Artifacts::find(std::uint64_t id) const {
    auto artifact = blobs_.read_record<Artifact>(key_of(id, ".json"));
    return artifact && artifact->expires_at > clock_.now() ? std::move(artifact) : std::nullopt;
}

std::vector<Artifact> Artifacts::read_all(const std::set<std::uint64_t>& ids) const {
    std::vector<Artifact> artifacts;
    for (const std::uint64_t id : ids) {
        if (auto artifact = find(id)) artifacts.push_back(std::move(*artifact));
    }
    return artifacts;
}

std::vector<Artifact> Artifacts::list() const {
    return read_all(ids_with(".json"));
}

std::vector<Artifact> Artifacts::named(const std::string& name) const {
    const auto has_name = [&](const Artifact& each) { return each.name == name && !each.is_superseded; };
    return filter_items(read_all(ids_tagged(name_tag(name))), has_name);
}

std::vector<Artifact> Artifacts::of_cell(const std::string& cell) const {
    return filter_items(read_all(ids_tagged(cell_tag(cell))), [&](const Artifact& each) { return each.cell == cell; });
}

os::Fd Artifacts::open(std::uint64_t id) const {
    return value_or_throw(blobs_.open(key_of(id, ".data")));
}

BlobStore::Draft Artifacts::share(std::uint64_t id) const {
    return value_or_throw(blobs_.share(key_of(id, ".data")));
}

std::optional<net::RemoteObject> Artifacts::locate(std::uint64_t id, const std::string& disposition) const {
    return blobs_.bucket() == nullptr ? std::nullopt : blobs_.bucket()->locate(key_of(id, ".data"), disposition);
}

void Artifacts::put(const Artifact& artifact, const BlobStore::Draft& draft) const {
    try {
        tag(artifact.id, {name_tag(artifact.name), cell_tag(artifact.cell)});
        blobs_.remove(key_of(artifact.id, ".data"));
        draft.put(key_of(artifact.id, ".data"));
        blobs_.write(key_of(artifact.id, ".json"), json::write(artifact));
    } catch (const Error&) {
        erase(artifact.id);
        throw;
    }
}

Artifact Artifacts::add(Artifact artifact, int file, protocol::IfNameTaken policy, std::uint64_t cap) const {
    if (blobs_.bucket() == nullptr) os::flush_to_disk(file, "the artifact");
    os::rewind(file);
    artifact.digest = to_hex(os::sha256_of(file));
    return add(std::move(artifact), blobs_.stage(file), policy, cap);
}

Artifact Artifacts::add(Artifact artifact, const BlobStore::Draft& draft, protocol::IfNameTaken policy,
                        std::uint64_t cap) const {
    protocol::check_artifact_name(artifact.name);
    protocol::check_artifact_name(artifact.masked().name);
    artifact.size = draft.size;
    artifact.created_at = clock_.now();
    if (artifact.expires_at == 0)
        artifact.expires_at = artifact.created_at + Duration(std::chrono::days(retention_days)).count();

    const BlobStore::Lock guard = blobs_.lock(prefix_);
    const auto replaced = policy == protocol::IfNameTaken::add ? std::vector<Artifact>() : named(artifact.name);
    if (!replaced.empty() && policy == protocol::IfNameTaken::fail) {
        throw Error(
            "this run already has an artifact named '{}', from {}; choose another name, or set 'overwrite: true'",
            artifact.name, replaced.front().cell);
    }
    std::uint64_t total = artifact.size;
    for (const Artifact& other : of_cell(artifact.cell)) {
        if (!other.is_superseded && (replaced.empty() || other.name != artifact.name)) total += other.size;
    }
    if (total > cap)
        throw Error("the job's artifacts come to more than the cap of {} (--max-artifacts)", format_size(cap));

    const std::string counter = prefix_ + "/last-id";
    artifact.id =
        parse_count(blobs_.read(counter).value_or("")).value_or(static_cast<std::uint64_t>(run_) * ids_per_run) + 1;
    blobs_.write(counter, std::to_string(artifact.id));
    put(artifact, draft);
    for (const Artifact& each : replaced) set_aside(each.id, artifact.cell);
    return artifact;
}

void Artifacts::erase(std::uint64_t id) const {
    for (const char* extension : {".json", ".data", ".aside"}) blobs_.remove(key_of(id, extension));
}

void Artifacts::remove(std::uint64_t id, const std::string& cell) const {
    const BlobStore::Lock guard = blobs_.lock(prefix_);
    set_aside(id, cell);
}

void Artifacts::set_aside(std::uint64_t id, const std::string& cell) const {
    const auto artifact = blobs_.read_record<Artifact>(key_of(id, ".json"));
    if (!artifact || artifact->is_superseded) return;
    if (artifact->cell == cell) {
        erase(id);
        return;
    }
    tag(id, {cell_tag(cell)});
    blobs_.write(key_of(id, ".aside"), json::write(SetAside{*artifact, cell}));
    blobs_.remove(key_of(id, ".json"));
}

void Artifacts::withdraw(const std::string& cell, const std::string& suffix) const {
    if (ids_tagged(cell_tag(cell)).empty()) return;
    const BlobStore::Lock guard = blobs_.lock(prefix_);
    for (Artifact& artifact : of_cell(cell)) {
        if (artifact.is_superseded) continue;
        if (suffix.empty()) {
            erase(artifact.id);
            continue;
        }
        artifact.name += suffix;
        if (!artifact.masked_name.empty()) artifact.masked_name += suffix;
        artifact.is_superseded = true;
        blobs_.write(key_of(artifact.id, ".json"), json::write(artifact));
    }
    std::vector<Artifact> restored;
    for (const std::uint64_t id : ids_tagged(cell_tag(cell))) {
        const auto aside = blobs_.read_record<SetAside>(key_of(id, ".aside"));
        if (aside && aside->artifact.cell == cell) erase(id);
        if (aside && aside->by == cell && named(aside->artifact.name).empty()) restored.push_back(aside->artifact);
    }
    for (const Artifact& artifact : restored) {
        blobs_.write(key_of(artifact.id, ".json"), json::write(artifact));
        blobs_.remove(key_of(artifact.id, ".aside"));
    }
}

void Artifacts::settle() const {
    for (const std::uint64_t id : ids_with(".aside")) {
        if (!blobs_.find(key_of(id, ".json"))) erase(id);
    }
}

void Artifacts::inherit(const Artifacts& earlier, const std::string& cell) const {
    for (const Artifact& artifact : earlier.of_cell(cell)) {
        const BlobStore::Lock guard = blobs_.lock(prefix_);
        put(artifact, earlier.share(artifact.id));
    }
}

std::uint64_t Artifacts::remove_expired(Timestamp now) const {
    const std::set<std::uint64_t> ids = ids_with(".json");
    if (ids.empty()) return 0;
    const BlobStore::Lock guard = blobs_.lock(prefix_);
    std::uint64_t freed = 0;
    for (const std::uint64_t id : ids) {
        const auto artifact = blobs_.read_record<Artifact>(key_of(id, ".json"));
        if (!artifact || artifact->expires_at > now) continue;
        erase(id);
        freed += artifact->size;
    }
    return freed;
}

}  // namespace ciorch::store
