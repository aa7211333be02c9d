#include "ciorch/server/backup.hpp"

#include <algorithm>

#include "ciorch/archive/archive.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/coordinator/restoration.hpp"
#include "ciorch/coordinator/retention.hpp"
#include "ciorch/coordinator/shared_sources.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/server/backup_checksum.hpp"
#include "ciorch/store/artifacts.hpp"
#include "ciorch/store/record_file.hpp"
#include "ciorch/store/registry.hpp"
#include "ciorch/store/run_store.hpp"

#include "blob_copy.hpp"

namespace ciorch::server {
namespace {

namespace fs = std::filesystem;

constexpr int backup_version = 2;
constexpr int first_version_with_checksum = 2;
/// In the archive, the folder that holds all else, and in that the file of the Label.
constexpr const char* top_folder = "ciorch-backup";
constexpr const char* label_file = "backup.json";

struct Label {
    int version = 0;
    /// Where the state was.
    std::string state;
};
BOOST_DESCRIBE_STRUCT(Label, (), (version, state))

/// Empty when it is gone. One that cannot be read must not pass for that.
std::vector<Path> entries_to_back_up(const Path& folder) {
    std::error_code problem;
    std::vector<Path> entries(fs::directory_iterator(folder, problem), {});
    if (problem && problem != std::errc::no_such_file_or_directory)
        throw Error("cannot back up {}: {}", folder.string(), problem.message());
    return entries;
}

/// Adds what `to` lacks, with hard links where they are possible. Returns false when a file went away meanwhile.
bool add_links(const Path& from, const Path& to) {
    std::error_code problem;
    const fs::file_status status = os::symlink_status(from, problem);
    if (fs::is_directory(status)) {
        fs::create_directory(to, from, problem);
        bool is_whole = true;
        // Objects last, so that no ref is taken that is newer than they are.
        std::vector<Path> entries = entries_to_back_up(from);
        std::ranges::stable_sort(entries, {}, [](const Path& entry) { return entry.filename() == "objects"; });
        for (const Path& entry : entries) is_whole &= add_links(entry, to / entry.filename());
        if (!problem) return is_whole;
    } else if (!problem && !fs::exists(os::symlink_status(to))) {
        fs::create_hard_link(from, to, problem);
        if (problem) fs::copy(from, to, fs::copy_options::copy_symlinks, problem);
    }
    if (problem && problem != std::errc::no_such_file_or_directory)
        throw Error("cannot back up {}: {}", from.string(), problem.message());
    return !problem;
}

/// When git joins packs, it writes the new one before it removes the old ones, so a further pass finds that.
void link_tree(const Path& from, const Path& to) {
    constexpr int most_passes = 20;
    for (int pass = 0; fs::exists(from) && !add_links(from, to); ++pass) {
        if (pass == most_passes) throw Error("cannot back up {}, since it keeps changing", from.string());
    }
}

/// It only reads, so that it takes none of a running server's connections.
void gather_from_bucket(const store::Storage& storage, const store::Home& copy) {
    const auto blobs = store::open_blob_store(store::Storage(storage.home, storage.settings, nullptr), system_clock());
    const auto files = store::open_blob_store(copy);
    BlobCopier copier(*blobs, *files);
    for (const char* prefix : {"runs", coordinator::transfers_prefix}) copier.copy_all(prefix, [](std::uint64_t) {});
}

void gather(const store::Storage& storage, KeyInBackup key, const store::Home& copy) {
    const store::Home& home = storage.data;
    const os::Fd source_guard = coordinator::protect_sources(home);
    if (!os::exists(home.database()) && storage.settings.database.empty()) store::open_run_store(storage);
    store::snapshot_databases(storage, copy);
    os::make_folders(copy.server());
    if (key == KeyInBackup::included) link_tree(storage.home.secret_key(), copy.secret_key());
    os::make_folders(copy.runs());
    if (storage.settings.has_bucket()) {
        gather_from_bucket(storage, copy);
    } else {
        for (const Path& run : entries_to_back_up(home.runs())) link_tree(run, copy.runs() / run.filename());
        link_tree(home.transfers(), copy.transfers());
        link_tree(home.sources(), copy.sources());
        link_tree(home.mirrors(), copy.mirrors());
    }
    store::write_record(copy.state / label_file, Label{backup_version, home.state});
}

Label unpack_backup(int file, const Path& folder) {
    try {
        archive::unpack(file, {folder, {folder / top_folder}});
    } catch (const Error& error) {
        throw Error("it is not a complete backup of ciorch: {}", error.what());
    }
    const auto label = store::read_record<Label>(folder / top_folder / label_file);
    if (!label || !os::exists(store::Home{folder / top_folder}.database())) throw Error("it is not a backup of ciorch");
    if (label->version > backup_version)
        throw Error("the backup has version {}, and this ciorch reads up to version {}; upgrade ciorch", label->version,
                    backup_version);
    return *label;
}

/// All that can be checked in a backup with no checksum.
void check_contents(const store::Home& copy) {
    if (os::exists(copy.registry())) store::Registry(copy).check_integrity();
    const auto store = store::open_run_store(copy);
    store->check_integrity();
    for (const store::RunId run : store->run_ids(0)) {
        const store::Artifacts artifacts = store->artifacts(run);
        for (const protocol::Artifact& artifact : artifacts.list()) {
            if (to_hex(os::sha256_of(artifacts.open(artifact.id).get())) != artifact.digest)
                throw Error("the backup is damaged: the artifact '{}' of run {} has changed",
                            printable(artifact.masked().name), run);
        }
    }
}

}  // namespace

void write_backup(const store::Storage& storage, KeyInBackup key, int file) {
    const store::Home& home = storage.home;
    const os::Fd one_at_a_time = os::lock_folder(home.backup_drafts(), os::LockMode::exclusive);
    for (const Path& left : os::list_folder(home.backup_drafts())) os::remove_tree(left);
    const os::TemporaryFolder draft(home.backup_drafts(), "draft-");
    gather(storage, key, {draft.path(), draft.path()});
    archive::pack({{draft.path(), top_folder}}, archive::Fidelity::exact, 3, file);
    append_checksum(file);
}

Restored restore_backup(const store::Home& home, int file) {
    const bool has_checksum = verify_checksum(file);
    home.create();
    // SQLite would apply one that is left over to the restored database.
    const auto log_of = [](const Path& database) { return Path(database.native() + "-wal"); };
    const os::Fd one_at_a_time = os::lock(home.state, os::LockMode::exclusive);
    for (const Path& own : {home.database(), log_of(home.database()), home.registry(), log_of(home.registry()),
                            home.runs(), home.sources(), home.transfers(), home.mirrors(), home.server() / "data"}) {
        if (fs::exists(os::symlink_status(own)))
            throw Error(
                "{} exists already, and a backup can be restored only into a new state folder; set CIORCH_HOME to a "
                "new folder",
                own.string());
    }
    const os::TemporaryFolder draft(home.state, "restoring-");
    const Label label = unpack_backup(file, draft.path());
    const store::Home copy{draft.path() / top_folder, draft.path() / top_folder};
    os::write_file(copy.mark(), "");
    if (!has_checksum && label.version >= first_version_with_checksum)
        throw Error("it is not a complete backup of ciorch: the checksum at its end is missing");
    if (!has_checksum) check_contents(copy);
    const bool has_key = os::exists(copy.secret_key());
    if (has_key && fs::exists(home.secret_key()) &&
        os::read_file(home.secret_key()) != os::read_file(copy.secret_key()))
        throw Error("{} differs from the backup's key; move it away, or set CIORCH_HOME to a new folder",
                    home.secret_key().string());
    coordinator::settle_copied_state(copy, label.state, home.state);
    // Each is refused if it is too new, and else written whole, without the log that has grown beside it.
    const store::Home whole{draft.path()};
    if (os::exists(copy.registry())) const store::Registry opened(copy);
    store::snapshot_databases(store::Storage(copy), whole);

    os::make_folders(home.server());
    for (const auto& [from, to] : {std::pair{copy.runs(), home.runs()},
                                   {copy.sources(), home.sources()},
                                   {copy.transfers(), home.transfers()},
                                   {copy.mirrors(), home.mirrors()},
                                   {copy.secret_key(), home.secret_key()},
                                   {whole.registry(), home.registry()},
                                   {whole.database(), home.database()}}) {
        if (os::exists(from)) fs::rename(from, to);
    }
    return {.lacks_key = !has_key && os::exists(home.registry()), .is_verified = has_checksum};
}

}  // namespace ciorch::server
