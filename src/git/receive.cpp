#include <algorithm>
#include <set>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/os/captured_process.hpp"

#include "bare.hpp"
#include "commits.hpp"
#include "shared_objects.hpp"
#include "snapshot_folder.hpp"
#include "transfer_format.hpp"

namespace ciorch::git {
namespace {

constexpr std::size_t most_snapshots = 1000;
constexpr std::size_t deepest_submodule = 16;

/// A snapshot that has been read and checked, and is not yet among the shared objects.
struct StagedSnapshot {
    TransferHeader header;
    StringMap refs;
    SharedObjects shared;
    Path staging;
    NewHistory history;
    std::vector<StagedSnapshot> submodules;
};

void check_names(const TransferHeader& header, const StringMap& refs) {
    const bool is_sha256 = header.commit.size() == 64;
    const auto is_id = [&](const std::string& id) { return is_object_id(id, is_sha256); };
    if (!is_id(header.commit) || !std::ranges::all_of(header.shallow, is_id))
        refuse_damaged("a commit has no proper id");
    if (!is_ref_name(header.head)) refuse_damaged("HEAD names no ref");
    for (const auto& [name, id] : refs) {
        // A replacement would make one commit look like another.
        if (!is_ref_name(name) || name.starts_with("refs/replace/") || !is_id(id))
            refuse_damaged(fmt::format("'{}' is no proper ref", abbreviate(printable(name), 100)));
    }
    std::set<std::string> seen;
    for (const auto& id : header.large_files) {
        if (!is_object_id(id, true) || !seen.insert(id).second) refuse_damaged("a large file has no proper id");
    }
    for (const Path path : header.submodules) {
        if (path.empty() || path.is_absolute() || std::ranges::count(path, "..") > 0 || !seen.insert(path).second)
            refuse_damaged("a submodule has no proper path");
    }
}

[[noreturn]] void refuse_incomplete(std::string_view why) {
    throw Error("the snapshot transfer is incomplete: {}", abbreviate(printable(why), 500));
}

class TransferUnpacker {
public:
    TransferUnpacker(const Inbox& inbox, int file)
        : inbox_(inbox), reader_(file), staging_folder_(make_staging_folder(inbox)) {}

    /// The snapshot of depth 0 is the whole transfer.
    StagedSnapshot unpack(std::size_t depth) {
        if (++count_ > most_snapshots || depth > deepest_submodule)
            throw Error("the snapshot transfer has too many submodules");
        const auto described = json::parse(reader_.read_text());
        if (!described) refuse_damaged("its header is not JSON");
        const auto header = json::decode<TransferHeader>(*described);
        StagedSnapshot staged{header, parse_refs(reader_.read_text()),
                              SharedObjects(inbox_, header.commit.size() == 64),
                              staging_folder_.path() / std::to_string(count_)};
        check_names(header, staged.refs);

        Strings whole = staged.shared.received_tips();
        for (const auto& [name, id] : staged.shared.borrowed_refs()) whole.push_back(id);
        staged.shared.init_staging(staged.staging);
        unpack_objects(staged.staging);
        check_history(staged, whole);
        for (const auto& id : header.large_files) unpack_large_file(id, staged.staging / id);
        while (staged.submodules.size() < header.submodules.size()) staged.submodules.push_back(unpack(depth + 1));
        if (depth == 0) reader_.expect_end();
        return staged;
    }

private:
    void unpack_objects(const Path& staging) {
        const Git git = git_at(staging);
        os::CapturedProcess indexer(git.command({"index-pack", "--stdin", "--fix-thin"}), git.time_limit());
        reader_.read_section([&](std::string_view piece) { indexer.write(piece); });
        const os::Captured done = indexer.finish();
        if (done.status.ok()) return;
        if (is_machine_fault(done))
            throw TemporaryError("cannot unpack the snapshot transfer: {}", failure_message(done));
        if (done.errors.contains("unresolved delta")) refuse_incomplete("it builds on objects that are not here");
        throw Error("cannot unpack the snapshot transfer: {}", failure_message(done));
    }

    void unpack_large_file(const std::string& id, const Path& path) {
        const os::Fd file = os::create_file(path);
        Sha256 hash;
        reader_.read_section([&](std::string_view piece) {
            hash.add(piece);
            os::write_all(file.get(), piece, path.native());
        });
        if (to_hex(hash.finish()) != id) refuse_damaged(fmt::format("the large file {} has other content", id));
        os::flush_to_disk(file.get(), path.native());
    }

    /// Checks that every object is present, beyond those that the `whole` commits lead to. A shallow snapshot stays
    /// shallow only if the inbox cannot fill in its history, and then adds nothing to what the inbox knows.
    static void check_history(StagedSnapshot& staged, const Strings& whole) {
        const Git git = git_at(staged.staging);
        Strings tips{staged.header.commit};
        for (const auto& [name, id] : staged.refs) tips.push_back(id);
        std::string revisions = join(tips, "\n") + "\n";
        for (const auto& id : whole) revisions += "^" + id + "\n";

        const Strings walk{"rev-list", "--objects", "--quiet", "--stdin"};
        os::Captured walked = git.attempt(walk, revisions);
        if (walked.status.ok()) {
            staged.header.shallow.clear();
        } else if (!staged.header.shallow.empty()) {
            os::write_file(staged.staging / "shallow", join(staged.header.shallow, "\n") + "\n");
            walked = git.attempt(walk, revisions);
        }
        if (is_machine_fault(walked)) throw TemporaryError("git rev-list failed: {}", failure_message(walked));
        if (!walked.status.ok()) refuse_incomplete(failure_message(walked));
        tips = peel_to_commits(git, tips);
        if (tips.at(0) != staged.header.commit) refuse_damaged("it is not of a commit");
        if (staged.header.shallow.empty())
            staged.history = {std::move(tips),
                              git.run({"rev-list", "--topo-order", "--parents", "--stdin"}, revisions)};
    }

    const Inbox& inbox_;
    TransferReader reader_;
    os::TemporaryFolder staging_folder_;
    std::size_t count_ = 0;
};

/// Lists in `made` the folders that it makes.
Snapshot install(const StagedSnapshot& staged, Sender sender, const std::string& remote_url, std::vector<Path>& made) {
    const TransferHeader& header = staged.header;
    staged.shared.move_in(staged.staging, header.large_files, staged.history);
    const Path folder = made.emplace_back(make_snapshot_folder(staged.shared.folder()));
    const bool is_trusted = sender == Sender::trusted;
    Snapshot snapshot{.folder = folder,
                      .commit = header.commit,
                      .remote_url = is_trusted ? header.remote_url : without_credentials(remote_url),
                      .object_folders = staged.shared.object_folders(),
                      .can_push = is_trusted && header.can_push};
    for (std::size_t i = 0; i < header.submodules.size(); ++i)
        snapshot.submodules[header.submodules[i]] = install(staged.submodules[i], sender, "", made).folder;

    init_bare(folder,
              {.head = header.head, .uses_sha256 = header.commit.size() == 64, .borrowed = snapshot.object_folders});
    write_refs(folder, staged.refs);
    if (!header.shallow.empty()) os::write_file(folder / "shallow", join(header.shallow, "\n") + "\n");
    link_large_files(folder, staged.shared.folder());
    write_manifest(snapshot);
    return snapshot;
}

}  // namespace

Snapshot receive_snapshot(const Inbox& inbox, int file, Sender sender, const std::string& remote_url) {
    TransferUnpacker unpacker(inbox, file);
    const StagedSnapshot staged = unpacker.unpack(0);
    std::vector<Path> made;
    try {
        return install(staged, sender, remote_url, made);
    } catch (const Error&) {
        for (const Path& folder : made) os::remove_tree(folder);
        throw;
    }
}

}  // namespace ciorch::git
