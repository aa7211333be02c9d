#include <algorithm>
#include <set>

#include "ciorch/git/shipment.hpp"

#include "bare.hpp"
#include "commits.hpp"
#include "dock.hpp"
#include "process.hpp"
#include "shipment_format.hpp"
#include "snapshot_folder.hpp"

namespace ciorch::git {
namespace {

constexpr std::size_t most_snapshots = 1000;
constexpr std::size_t deepest_submodule = 16;

/// A snapshot that has been read and checked, and is not yet in the pool.
struct Arrival {
    Label label;
    StringMap refs;
    DockPool pool;
    Path bench;
    NewHistory history;
    std::vector<Arrival> submodules;
};

void check_names(const Label& label, const StringMap& refs) {
    const bool is_sha256 = label.commit.size() == 64;
    const auto is_id = [&](const std::string& id) { return is_object_id(id, is_sha256); };
    if (!is_id(label.commit) || !std::ranges::all_of(label.shallow, is_id)) refuse_damaged("a commit has no proper id");
    if (!is_ref_name(label.head)) refuse_damaged("HEAD names no ref");
    for (const auto& [name, id] : refs) {
        // A replacement would make one commit look like another.
        if (!is_ref_name(name) || name.starts_with("refs/replace/") || !is_id(id))
            refuse_damaged(fmt::format("'{}' is no proper ref", abbreviate(printable(name), 100)));
    }
    std::set<std::string> seen;
    for (const auto& id : label.large_files) {
        if (!is_object_id(id, true) || !seen.insert(id).second) refuse_damaged("a large file has no proper id");
    }
    for (const Path path : label.submodules) {
        if (path.empty() || path.is_absolute() || std::ranges::count(path, "..") > 0 || !seen.insert(path).second)
            refuse_damaged("a submodule has no proper path");
    }
}

[[noreturn]] void refuse_incomplete(std::string_view why) {
    throw Error("the shipment is incomplete: {}", abbreviate(printable(why), 500));
}

class Unloader {
public:
    Unloader(const Dock& dock, int file) : dock_(dock), reader_(file), workplace_(make_workplace(dock)) {}

    Arrival unload_all() {
        Arrival arrival = unload(0);
        reader_.expect_end();
        return arrival;
    }

private:
    Arrival unload(std::size_t depth) {
        if (++count_ > most_snapshots || depth > deepest_submodule) throw Error("the shipment has too many submodules");
        const Label label = reader_.read_label();
        Arrival arrival{label, parse_refs(reader_.read_text()), DockPool(dock_, label.commit.size() == 64),
                        workplace_.path() / std::to_string(count_)};
        check_names(label, arrival.refs);

        Strings whole = arrival.pool.shipped_tips();
        for (const auto& [name, id] : arrival.pool.borrowed_refs()) whole.push_back(id);
        arrival.pool.lay_out_bench(arrival.bench);
        unload_pack(arrival.bench);
        check_history(arrival, whole);
        for (const auto& id : label.large_files) unload_large_file(id, arrival.bench / id);
        while (arrival.submodules.size() < label.submodules.size()) arrival.submodules.push_back(unload(depth + 1));
        return arrival;
    }

    void unload_pack(const Path& bench) {
        Process indexer(git_at(bench), {"index-pack", "--stdin", "--fix-thin"});
        reader_.read_section([&](std::string_view piece) { indexer.write(piece); });
        const os::Captured done = indexer.finish();
        if (done.status.ok()) return;
        if (is_machine_fault(done)) throw TemporaryError("cannot unpack the shipment: {}", failure_message(done));
        if (done.errors.contains("unresolved delta")) refuse_incomplete("it builds on objects that are not here");
        throw Error("cannot unpack the shipment: {}", failure_message(done));
    }

    void unload_large_file(const std::string& id, const Path& path) {
        const os::Fd file = os::create_file(path);
        Sha256 hash;
        reader_.read_section([&](std::string_view piece) {
            hash.add(piece);
            os::write_all(file.get(), piece, path.native());
        });
        if (to_hex(hash.finish()) != id) refuse_damaged(fmt::format("the large file {} has other content", id));
        os::flush_to_disk(file.get(), path.native());
    }

    /// Looks at all that the `whole` objects do not lead to. A shallow snapshot stays so only if the dock cannot fill
    /// in its history, and then adds nothing to what the dock knows.
    static void check_history(Arrival& arrival, const Strings& whole) {
        const Git git = git_at(arrival.bench);
        Strings tips{arrival.label.commit};
        for (const auto& [name, id] : arrival.refs) tips.push_back(id);
        std::string revisions = join(tips, "\n") + "\n";
        for (const auto& id : whole) revisions += "^" + id + "\n";

        const Strings walk{"rev-list", "--objects", "--quiet", "--stdin"};
        os::Captured walked = git.attempt(walk, revisions);
        if (walked.status.ok()) {
            arrival.label.shallow.clear();
        } else if (!arrival.label.shallow.empty()) {
            os::write_file(arrival.bench / "shallow", join(arrival.label.shallow, "\n") + "\n");
            walked = git.attempt(walk, revisions);
        }
        if (is_machine_fault(walked)) throw TemporaryError("git rev-list failed: {}", failure_message(walked));
        if (!walked.status.ok()) refuse_incomplete(failure_message(walked));
        tips = peel_to_commits(git, tips);
        if (tips.at(0) != arrival.label.commit) refuse_damaged("it is not of a commit");
        if (arrival.label.shallow.empty())
            arrival.history = {std::move(tips),
                               git.run({"rev-list", "--topo-order", "--parents", "--stdin"}, revisions)};
    }

    const Dock& dock_;
    ShipmentReader reader_;
    os::TemporaryFolder workplace_;
    std::size_t count_ = 0;
};

/// Lists in `made` the folders that it makes.
Snapshot settle(const Arrival& arrival, Sender sender, const std::string& remote_url, std::vector<Path>& made) {
    const Label& label = arrival.label;
    arrival.pool.take_in(arrival.bench, label.large_files, arrival.history);
    const Path folder = made.emplace_back(make_snapshot_folder(arrival.pool.folder()));
    const bool is_trusted = sender == Sender::trusted;
    Snapshot snapshot{.folder = folder,
                      .commit = label.commit,
                      .remote_url = is_trusted ? label.remote_url : without_credentials(remote_url),
                      .object_folders = arrival.pool.object_folders(),
                      .can_push = is_trusted && label.can_push};
    for (std::size_t i = 0; i < label.submodules.size(); ++i)
        snapshot.submodules[label.submodules[i]] = settle(arrival.submodules[i], sender, "", made).folder;

    lay_out(folder,
            {.head = label.head, .uses_sha256 = label.commit.size() == 64, .borrowed = snapshot.object_folders});
    write_refs(folder, arrival.refs);
    if (!label.shallow.empty()) os::write_file(folder / "shallow", join(label.shallow, "\n") + "\n");
    link_large_files(folder, arrival.pool.folder());
    write_manifest(snapshot);
    return snapshot;
}

}  // namespace

Snapshot receive(const Dock& dock, int file, Sender sender, const std::string& remote_url) {
    Unloader unloader(dock, file);
    const Arrival arrival = unloader.unload_all();
    std::vector<Path> made;
    try {
        return settle(arrival, sender, remote_url, made);
    } catch (const Error&) {
        for (const Path& folder : made) os::remove_tree(folder);
        throw;
    }
}

}  // namespace ciorch::git
