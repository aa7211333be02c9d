// The registry is copied last, and in one transaction. Until then it holds only the entry that says so.

#include "ciorch/server/migration.hpp"

#include "ciorch/coordinator/launch.hpp"
#include "ciorch/coordinator/shared_sources.hpp"

#include "blob_copy.hpp"
#include "registry_records.hpp"

namespace ciorch::server {
namespace {

/// There is at most one, with an empty key.
struct UnfinishedMigration {
    static constexpr std::string_view kind = "migration";
    std::string source;
};
BOOST_DESCRIBE_STRUCT(UnfinishedMigration, (), (source))

std::string name_of(const store::Storage& storage) {
    return storage.settings.is_external() ? storage.settings.describe() : storage.home.state.string();
}

void begin_migration(const store::Storage& from, const store::Storage& to, store::RunStore& target) {
    store::Registry registry(to);
    const auto begun = registry.find<UnfinishedMigration>("");
    if (begun && begun->source != name_of(from))
        throw Error("{} holds a part of {}; finish that migration, or start with an empty one", name_of(to),
                    begun->source);
    if (!begun && (registry.find<SecretKey>("") || !target.runs({.limit = 1}).empty()))
        throw Error("{} is in use already, and a migration needs an empty one", name_of(to));
    registry.put("", UnfinishedMigration{name_of(from)});
}

/// The next server would not know them, and so never stop them.
void refuse_started_machines(const store::Storage& from, store::Registry& registry) {
    Strings names =
        map_items(from.id.empty() ? std::vector<PoolRecord>() : registry.list<PoolRecord>(from.id), &PoolRecord::name);
    for (const Path& pool : from.lease ? std::vector<Path>() : os::list_folder(from.home.server() / "pools")) {
        for (const Path& file : os::list_folder(pool)) {
            if (file.extension() == ".json") names.push_back(file.stem());
        }
    }
    if (!names.empty())
        throw Error("a pool's machines may still be running ({}); start the server again until it has stopped them",
                    list_choices(names));
}

/// A snapshot is no blob, and borrows from a mirror, which is not copied.
void copy_source(store::RunStore& runs, store::RunId run, store::BlobStore& target, Migrated& done) {
    const coordinator::RunRequest request = coordinator::stored_request(runs, run);
    if (!request.provenance.is_served()) return;
    try {
        coordinator::share_source(target, request);
    } catch (const TemporaryError&) {
        throw;
    } catch (const Error& error) {
        done.warnings.push_back(fmt::format("run {} can be read but not run again: {}", run, error.what()));
    }
}

}  // namespace

Migrated migrate(const store::Storage& from, const store::Storage& to,
                 const std::function<void(const Migrated&)>& report) {
    const auto target = store::open_run_store(to);
    begin_migration(from, to, *target);

    // Opening the original would bring it to the current version.
    const Path drafts = to.data.server() / "migration";
    os::remove_tree(drafts);
    const os::TemporaryFolder draft(drafts, "draft-");
    const store::Storage original(store::Home{draft.path(), draft.path()});
    store::snapshot_databases(from, original.data);
    store::Registry registry(original);
    refuse_started_machines(from, registry);
    if (registry.find<UnfinishedMigration>(""))
        throw Error("{} is itself the target of a migration that has not ended", name_of(from));
    const auto runs = store::open_run_store(original);
    store::copy_runs(original, to);

    Migrated done;
    const auto blobs = store::open_blob_store(from, system_clock());
    BlobCopier copier(*blobs, target->blobs());
    const auto copy = [&](const std::string& prefix) {
        copier.copy_all(prefix, [&](std::uint64_t size) {
            ++done.blobs;
            done.bytes += size;
            report(done);
        });
    };
    copy("caches");
    if (blobs->find(coordinator::transfers_prefix)) copy(coordinator::transfers_prefix);
    const std::vector<store::RunId> ids = runs->run_ids(0);
    for (const store::RunId run : ids) {
        copy(store::run_key(run));
        copy_source(*runs, run, target->blobs(), done);
        ++done.runs;
    }
    // What retention has removed from the original since an earlier try.
    for (const std::string& name : target->blobs().list("runs")) {
        const auto id = static_cast<store::RunId>(parse_count(name).value_or(0));
        if (!std::ranges::binary_search(ids, id)) target->blobs().remove("runs/" + name);
    }
    target->flush_to_disk();
    store::copy_registry(original, to);
    return done;
}

void check_migration(const store::Storage& storage, store::Registry& registry) {
    if (const auto begun = registry.find<UnfinishedMigration>(""))
        throw Error("the migration from {} has not ended; run the same 'ciorch migrate' again", begun->source);
    if (storage.settings.is_external() && os::exists(storage.home.registry()) && !registry.find<SecretKey>(""))
        throw Error(
            "{} is empty, and {} holds a server's data; move that with 'ciorch migrate', or set CIORCH_HOME to a new "
            "folder",
            name_of(storage), storage.home.state.string());
}

}  // namespace ciorch::server
