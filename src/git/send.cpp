#include "ciorch/base/json_codec.hpp"
#include "ciorch/git/transfer.hpp"
#include "ciorch/os/captured_process.hpp"

#include "bare.hpp"
#include "commits.hpp"
#include "large_files.hpp"
#include "transfer_format.hpp"

namespace ciorch::git {
namespace {

void write_pack(const Snapshot& snapshot, const StringMap& refs, Strings known, TransferWriter& writer) {
    const Git git = git_at(snapshot.folder);
    std::erase_if(known, [&](const auto& id) { return !is_object_id(id, snapshot.commit.size() == 64); });
    std::string revisions = snapshot.commit + "\n";
    for (const auto& [name, id] : refs) revisions += id + "\n";
    for (const auto& commit : peel_to_commits(git, known)) {
        if (!commit.empty()) revisions += "^" + commit + "\n";
    }

    // With --shallow it leaves out the files of every known commit, and not only of the new commits' parents. Two
    // snapshots of one working tree are not each other's parents.
    os::CapturedProcess packer(git.command({"pack-objects", "--quiet", "--stdout", "--revs", "--thin", "--shallow",
                                            "--no-sparse", "--delta-base-offset"}),
                               git.time_limit());
    packer.write(revisions);
    packer.end_input();
    while (packer.wait()) writer.add(std::exchange(packer.output(), {}));
    if (const os::Captured done = packer.finish(); !done.status.ok() || done.has_timed_out) {
        if (is_machine_fault(done)) throw TemporaryError("cannot pack the source: {}", failure_message(done));
        if (snapshot.is_partial) {
            throw Error(
                "cannot send a partial clone that lacks objects; use a full clone, or get them with 'git fetch "
                "--refetch --no-filter' ({})",
                failure_message(done));
        }
        throw Error("cannot pack the source: {}", failure_message(done));
    }
    writer.end_section();
}

void write_snapshot(const Snapshot& snapshot, const Strings& known, TransferWriter& writer) {
    const Path folder = snapshot.folder;
    StringMap large_files = find_large_files(snapshot);
    for (const auto& id : known) large_files.erase(id);

    TransferHeader header{.commit = snapshot.commit,
                          .head = read_head_ref(folder),
                          .remote_url = snapshot.remote_url,
                          .can_push = snapshot.can_push,
                          .shallow = nonblank_lines(os::read_file(folder / "shallow").value_or(""))};
    for (const auto& [id, file] : large_files) header.large_files.push_back(id);
    for (const auto& [path, inner] : snapshot.submodules) header.submodules.push_back(path);
    writer.add_section(json::write(header));

    const StringMap refs = read_refs(folder);
    writer.add_section(format_refs(refs));
    write_pack(snapshot, refs, known, writer);
    for (const auto& [id, file] : large_files) {
        os::read_pieces(value_or_throw(os::open_to_read(file)).get(),
                        [&](std::string_view piece) { writer.add(piece); });
        writer.end_section();
    }
    for (const auto& [path, inner] : snapshot.submodules) write_snapshot(Snapshot::open(inner), known, writer);
}

}  // namespace

void send_snapshot(const Snapshot& snapshot, const Strings& known, int file) {
    TransferWriter writer(file);
    write_snapshot(snapshot, known, writer);
}

Strings commits_in_transfer(const Snapshot& snapshot) {
    std::set<std::string> ids;
    if (!os::exists(Path(snapshot.folder) / "shallow")) {
        ids.insert(snapshot.commit);
        for (const auto& [name, id] : read_refs(snapshot.folder)) ids.insert(id);
    }
    Strings commits(ids.begin(), ids.end());
    for (const auto& [path, inner] : snapshot.submodules) append(commits, commits_in_transfer(Snapshot::open(inner)));
    return commits;
}

}  // namespace ciorch::git
