#include "shared_objects.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "bare.hpp"
#include "large_files.hpp"
#include "snapshot_folder.hpp"

namespace ciorch::git {
namespace {

constexpr std::size_t most_known = 1000;
/// These three count toward `most_known`. Recent history fills the rest, for a sender that lacks the tips.
constexpr std::size_t most_received_tips = 400;
constexpr std::size_t most_borrowed_tips = 200;
constexpr std::size_t most_known_large_files = 400;

constexpr std::size_t most_recorded_tips = 5000;
constexpr std::size_t most_shared_packs = 24;

/// A mirror that is made anew may lack what earlier transfers built on, so it gets a new folder.
Path received_objects_folder(const Inbox& inbox, const Path& borrowed, bool is_sha256) {
    const std::string identity = borrowed.empty() ? "" : os::read_file(identity_file(borrowed)).value_or("");
    return shared_folder(inbox.parent,
                         fmt::format("dock\n{}\n{}\n{}\n{}", is_sha256, borrowed.native(), identity, inbox.name));
}

void move_file(const Path& from, const Path& to) {
    os::make_folders(to.parent_path());
    os::move_path(from, to);
}

struct DatedCommit {
    std::uint64_t time;
    std::string id;
};

std::vector<DatedCommit> list_dated(const Git& git, const Strings& tips, bool with_history, std::size_t most) {
    std::vector<DatedCommit> commits;
    if (tips.empty()) return commits;
    // `--max-count` would cancel `--no-walk`.
    const std::string extent = with_history ? fmt::format("--max-count={}", most) : "--no-walk";
    for (const auto& line :
         nonblank_lines(git.run({"rev-list", "--timestamp", extent, "--stdin"}, join(tips, "\n") + "\n"))) {
        const Strings fields = split(line, ' ');
        if (commits.size() < most) commits.push_back({parse_count(fields.at(0)).value_or(0), fields.at(1)});
    }
    return commits;
}

void add_known(const Inbox& inbox, const SharedObjects& shared, std::vector<DatedCommit>& tips,
               std::vector<DatedCommit>& history) {
    Strings received = shared.received_tips();
    received.resize(std::min(received.size(), most_received_tips));
    Strings branches;
    for (const auto& [name, id] : shared.borrowed_refs()) {
        if (name.starts_with(branch_prefix)) branches.push_back(id);
    }
    if (received.empty() && branches.empty()) return;

    const os::TemporaryFolder staging = make_staging_folder(inbox);
    shared.init_staging(staging.path());
    const Git git = git_at(staging.path());
    std::ranges::move(list_dated(git, received, false, most_received_tips), std::back_inserter(tips));
    std::ranges::move(list_dated(git, branches, false, most_borrowed_tips), std::back_inserter(tips));
    append(received, branches);
    std::ranges::move(list_dated(git, received, true, most_known), std::back_inserter(history));
}

}  // namespace

os::TemporaryFolder make_staging_folder(const Inbox& inbox) {
    return {inbox.parent, "arriving-"};
}

SharedObjects::SharedObjects(const Inbox& inbox, bool is_sha256) : is_sha256_(is_sha256) {
    if (os::is_folder(inbox.borrowed) && uses_sha256(inbox.borrowed.parent_path()) == is_sha256)
        borrowed_ = inbox.borrowed;
    folder_ = received_objects_folder(inbox, borrowed_, is_sha256);
}

Strings SharedObjects::object_folders() const {
    Strings folders{folder_ / "objects"};
    if (!borrowed_.empty()) folders.push_back(borrowed_);
    return folders;
}

Strings SharedObjects::received_tips() const {
    Strings tips = nonblank_lines(os::read_file(folder_ / "tips").value_or(""));
    std::erase_if(tips, [&](const auto& id) { return !is_object_id(id, is_sha256_); });
    return tips;
}

StringMap SharedObjects::borrowed_refs() const {
    if (borrowed_.empty() || os::exists(borrowed_.parent_path() / "shallow")) return {};
    return read_refs(borrowed_.parent_path());
}

void SharedObjects::init_staging(const Path& staging) const {
    Strings present = object_folders();
    std::erase_if(present, [](const auto& objects) { return !os::is_folder(objects); });
    init_bare(staging, {.uses_sha256 = is_sha256_, .borrowed = present});
}

void SharedObjects::move_in(const Path& staging, const Strings& large_files, const NewHistory& history) const {
    const os::Fd turn = os::lock_folder(folder_, os::LockMode::exclusive);
    if (read_head_ref(folder_).empty()) init_bare(folder_, {.uses_sha256 = is_sha256_});
    // The index last, since that is how readers find a pack.
    for (const char* extension : {".pack", ".idx"}) {
        for (const Path& file : os::list_folder(staging / "objects/pack")) {
            if (file.extension() == extension) move_file(file, folder_ / "objects/pack" / file.filename());
        }
    }
    for (const auto& id : large_files) move_file(staging / id, large_file_path(folder_, id));
    record(history);
    if (needs_repack(folder_ / "objects", most_shared_packs)) join_packs(git_at(folder_));
}

/// Keeps only commits that no other leads to, so that a few stand for all.
void SharedObjects::record(const NewHistory& history) const {
    if (history.tips.empty()) return;
    Strings heads;
    std::set<std::string> covered;
    for (std::string_view rest = history.graph; !rest.empty();) {
        const Strings ids = split(take_line(rest), ' ');
        if (covered.erase(ids[0]) == 0) heads.push_back(ids[0]);
        covered.insert(ids.begin() + 1, ids.end());
    }
    const Strings older = received_tips();
    const std::set<std::string> used(history.tips.begin(), history.tips.end());
    std::ranges::copy_if(older, std::back_inserter(heads), [&](const auto& id) { return used.contains(id); });
    append(heads, older);

    Strings tips;
    for (auto& id : heads) {
        if (tips.size() < most_recorded_tips && covered.insert(id).second) tips.push_back(std::move(id));
    }
    os::replace_file(folder_ / "tips", join(tips, "\n") + "\n");
}

Strings known_commits(const Inbox& inbox) {
    std::vector<DatedCommit> tips;
    std::vector<DatedCommit> history;
    Strings large_files;
    for (const bool is_sha256 : {false, true}) {
        const SharedObjects shared(inbox, is_sha256);
        add_known(inbox, shared, tips, history);
        append(large_files, list_large_files(shared.folder(), most_known_large_files - large_files.size()));
    }

    std::set<std::string> chosen;
    for (const auto* list : {&tips, &history}) {
        for (const DatedCommit& commit : *list) {
            if (chosen.size() + large_files.size() < most_known) chosen.insert(commit.id);
        }
    }
    // The history goes first, since it lists children before parents even when their times are equal.
    std::ranges::move(tips, std::back_inserter(history));
    std::multimap<std::uint64_t, std::string, std::greater<>> by_time;
    for (DatedCommit& commit : history) {
        if (chosen.erase(commit.id) > 0) by_time.emplace(commit.time, std::move(commit.id));
    }
    Strings known;
    for (auto& [time, id] : by_time) known.push_back(std::move(id));
    append(known, large_files);
    return known;
}

}  // namespace ciorch::git
