// An artifact is ID.data, and ID.json, which is written last; for one that is set aside, ID.aside stands in its place.
// Whoever adds one holds the lock of the folder.

#include "ciorch/store/artifacts.hpp"

#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/store/record_file.hpp"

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

std::vector<SetAside> list_set_aside(const Path& folder) {
    std::vector<SetAside> found;
    for (const Path& file : os::list_folder(folder)) {
        if (auto record = file.extension() == ".aside" ? read_record<SetAside>(file) : std::nullopt)
            found.push_back(std::move(*record));
    }
    return found;
}

}  // namespace

Path Artifacts::file_of(std::uint64_t id, const char* extension) const {
    return folder_ / fmt::format("{}{}", id, extension);
}

std::vector<Artifact> Artifacts::list() const {
    std::vector<Artifact> artifacts;
    for (const Path& file : os::list_folder(folder_)) {
        auto artifact = file.extension() == ".json" ? read_record<Artifact>(file) : std::nullopt;
        if (artifact && artifact->expires_at > timestamp_now()) artifacts.push_back(std::move(*artifact));
    }
    std::ranges::sort(artifacts, {}, &Artifact::id);
    return artifacts;
}

os::Fd Artifacts::open(std::uint64_t id) const {
    return value_or_throw(os::open_to_read(file_of(id, ".data")));
}

void Artifacts::put(const Artifact& artifact, int file) const {
    try {
        os::remove_tree(file_of(artifact.id, ".data"));
        os::publish_file(file, file_of(artifact.id, ".data"));
        write_record(file_of(artifact.id, ".json"), artifact);
    } catch (const Error&) {
        erase(artifact.id);
        throw;
    }
}

Artifact Artifacts::add(Artifact artifact, int file, protocol::IfNameTaken policy, std::uint64_t cap) const {
    protocol::check_artifact_name(artifact.name);
    protocol::check_artifact_name(artifact.masked().name);
    os::flush_to_disk(file, "the artifact");
    os::rewind(file);
    artifact.digest = to_hex(os::sha256_of(file));
    artifact.size = os::size_of(file);
    artifact.created_at = timestamp_now();
    if (artifact.expires_at == 0)
        artifact.expires_at = artifact.created_at + Duration(std::chrono::days(retention_days)).count();

    os::make_folders(folder_);
    const os::Fd guard = os::lock(folder_, os::LockMode::exclusive);
    std::vector<std::uint64_t> replaced;
    std::uint64_t total = artifact.size;
    for (const Artifact& other : list()) {
        if (other.is_superseded) continue;
        if (other.name == artifact.name && policy == protocol::IfNameTaken::fail) {
            throw Error(
                "this run already has an artifact named '{}', from {}; choose another name, or set 'overwrite: true'",
                artifact.name, other.cell);
        }
        if (other.name == artifact.name && policy == protocol::IfNameTaken::replace) {
            replaced.push_back(other.id);
        } else if (other.cell == artifact.cell) {
            total += other.size;
        }
    }
    if (total > cap)
        throw Error("the job's artifacts come to more than the cap of {} (--max-artifacts)", format_size(cap));
    const Path counter = folder_ / "last-id";
    artifact.id =
        parse_count(os::read_file(counter).value_or("")).value_or(static_cast<std::uint64_t>(run_) * ids_per_run) + 1;
    os::replace_file(counter, std::to_string(artifact.id));
    put(artifact, file);
    for (const std::uint64_t id : replaced) remove(id, artifact.cell);
    return artifact;
}

void Artifacts::erase(std::uint64_t id) const {
    for (const char* extension : {".json", ".data", ".aside"}) os::remove_tree(file_of(id, extension));
}

void Artifacts::remove(std::uint64_t id, const std::string& cell) const {
    const auto artifact = read_record<Artifact>(file_of(id, ".json"));
    if (!artifact || artifact->is_superseded) return;
    if (artifact->cell == cell) {
        erase(id);
        return;
    }
    write_record(file_of(id, ".aside"), SetAside{*artifact, cell});
    os::remove_tree(file_of(id, ".json"));
}

void Artifacts::withdraw(const std::string& cell, const std::string& suffix) const {
    if (!os::exists(folder_)) return;
    const os::Fd guard = os::lock(folder_, os::LockMode::exclusive);
    Strings names;
    for (Artifact& artifact : list()) {
        if (artifact.is_superseded) continue;
        if (artifact.cell != cell) {
            names.push_back(artifact.name);
        } else if (suffix.empty()) {
            erase(artifact.id);
        } else {
            artifact.name += suffix;
            if (!artifact.masked_name.empty()) artifact.masked_name += suffix;
            artifact.is_superseded = true;
            write_record(file_of(artifact.id, ".json"), artifact);
        }
    }
    for (const auto& [artifact, by] : list_set_aside(folder_)) {
        if (artifact.cell == cell) erase(artifact.id);
        if (by != cell || contains(names, artifact.name)) continue;
        write_record(file_of(artifact.id, ".json"), artifact);
        os::remove_tree(file_of(artifact.id, ".aside"));
    }
}

void Artifacts::settle() const {
    for (const SetAside& each : list_set_aside(folder_)) {
        if (!os::exists(file_of(each.artifact.id, ".json"))) erase(each.artifact.id);
    }
}

void Artifacts::inherit(const Artifacts& earlier, const std::string& cell) const {
    for (const Artifact& artifact : earlier.list()) {
        if (artifact.cell == cell) put(artifact, earlier.open(artifact.id).get());
    }
}

std::uint64_t Artifacts::remove_expired(Timestamp now) const {
    if (!os::exists(folder_)) return 0;
    const os::Fd guard = os::lock(folder_, os::LockMode::exclusive);
    std::uint64_t freed = 0;
    for (const Path& file : os::list_folder(folder_)) {
        const auto artifact = file.extension() == ".json" ? read_record<Artifact>(file) : std::nullopt;
        if (!artifact || artifact->expires_at > now) continue;
        erase(artifact->id);
        freed += artifact->size;
    }
    return freed;
}

}  // namespace ciorch::store
