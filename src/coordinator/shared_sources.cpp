// A source is transfers/NAME.data, and NAME.json, which is written last. It is either a base, which is whole, or holds
// what its base lacks. FAMILY.latest names the base that the next source of one repository builds on.

#include "ciorch/coordinator/shared_sources.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/coordinator/retention.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/os/file_lock.hpp"

namespace ciorch::coordinator {
namespace {

/// The member names of these two are the stored format.
struct StoredTransfer {
    std::string family;
    /// Empty for a base.
    std::string base;
};
BOOST_DESCRIBE_STRUCT(StoredTransfer, (), (family, base))

struct LatestBase {
    std::string name;
    Strings commits;
    /// Its size, less that of all that have built on it. A new base is due when this is used up, so the bases never
    /// take more room than the rest.
    std::int64_t allowance = 0;
};
BOOST_DESCRIBE_STRUCT(LatestBase, (), (name, commits, allowance))

std::string transfer_key(const std::string& name, std::string_view extension) {
    return fmt::format("{}/{}{}", transfers_prefix, name, extension);
}

/// By the end of its path, which stays the same when a state moves.
std::string transfer_name(const Path& source) {
    return sha256_hex((source.parent_path().filename() / source.filename()).native()).substr(0, 32);
}

/// A note that names the folder is in a place that the clean-up of snapshots removes along with that.
Path unpack_source(store::RunStore& store, const std::string& name, const StoredTransfer& stored) {
    const Path note = store.home().sources() / "unpacked" / name / "folder";
    const os::Fd one_at_a_time = os::lock_folder(note.parent_path(), os::LockMode::exclusive);
    if (Path known = os::read_file(note).value_or(""); !known.empty() && os::exists(git::Snapshot::manifest(known)))
        return known;
    if (!stored.base.empty()) unpack_source(store, stored.base, {stored.family});
    const os::Fd file = value_or_throw(store.blobs().open(transfer_key(name, ".data")));
    const git::Snapshot snapshot =
        git::receive_snapshot({store.home().sources(), "stored " + stored.family}, file.get(), git::Sender::trusted);
    os::replace_file(note, snapshot.folder);
    return snapshot.folder;
}

}  // namespace

void share_source(store::BlobStore& blobs, const RunRequest& request) {
    if (request.grant.source.empty()) return;
    const std::string name = transfer_name(request.grant.source);
    const bool is_tree = request.provenance.trust == store::Trust::tree;
    const std::string family = sha256_hex(request.grant.repository + (is_tree ? "\ntrees" : "")).substr(0, 32);
    const store::BlobStore::Lock one_at_a_time = blobs.lock(transfer_key(family, ".lock"));
    if (blobs.find(transfer_key(name, ".json"))) return;

    const git::Snapshot snapshot = git::Snapshot::open(request.grant.source);
    LatestBase base = blobs.read_record<LatestBase>(transfer_key(family, ".latest")).value_or(LatestBase());
    const bool is_base = base.allowance <= 0 || !blobs.find(transfer_key(base.name, ".json"));
    const os::Fd file = blobs.new_file();
    git::send_snapshot(snapshot, is_base ? Strings() : base.commits, file.get());
    const store::BlobStore::Draft draft = blobs.stage(file.get());
    blobs.remove(transfer_key(name, ".data"));
    draft.put(transfer_key(name, ".data"));
    blobs.write(transfer_key(name, ".json"), json::write(StoredTransfer{family, is_base ? "" : base.name}));

    const auto size = static_cast<std::int64_t>(draft.size);
    if (is_base) base = {name, git::commits_in_transfer(snapshot), size};
    if (!is_base) base.allowance -= size;
    blobs.write(transfer_key(family, ".latest"), json::write(base));
}

Path find_source(store::RunStore& store, const std::string& source, os::Fd& guard) {
    if (source.empty()) return {};
    try {
        git::Snapshot::open(source);
        return source;
    } catch (const Error&) {
        const std::string name = transfer_name(source);
        const auto stored = store.blobs().read_record<StoredTransfer>(transfer_key(name, ".json"));
        if (!stored) return source;
        guard = protect_sources(store.home());
        return unpack_source(store, name, *stored);
    }
}

UnusedSharedSources::UnusedSharedSources(store::BlobStore& blobs)
    : blobs_(blobs), stored_(blobs.list(transfers_prefix)) {}

void UnusedSharedSources::keep(const std::set<Path>& sources) {
    if (stored_.empty()) return;
    for (const Path& source : sources) {
        const std::string name = transfer_name(source);
        if (!looked_up_.insert(name).second || !blobs_.find(transfer_key(name, ".json"))) continue;
        const auto found = json::read<StoredTransfer>(value_or_throw(blobs_.read(transfer_key(name, ".json"))));
        needed_.insert({name, found.base, found.family});
    }
}

void UnusedSharedSources::remove() const {
    // The descriptions go first, so that none is left without its data.
    for (const bool is_description : {true, false}) {
        for (const std::string& file : stored_) {
            if (file.ends_with(".json") == is_description && !needed_.contains(file.substr(0, file.find('.'))))
                blobs_.remove(transfer_key(file, ""));
        }
    }
}

}  // namespace ciorch::coordinator
