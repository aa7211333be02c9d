#include "source_edits.hpp"

#include <ranges>

#include "ciorch/os/platform.hpp"

namespace ciorch::agent {
namespace {

constexpr std::string_view folder_mode = "040000";
constexpr std::string_view link_mode = "120000";
constexpr std::string_view submodule_mode = "160000";

}  // namespace

SourceEdits::SourceEdits(const Path& snapshot, const std::string& commit)
    : git_(git::Git(snapshot, os::environment_variables()).with_variable("GIT_DIR", snapshot)) {
    if (!snapshot.empty()) tree_ = trim(git_.run({"rev-parse", commit + "^{tree}"}));
}

const Edit& SourceEdits::since(const std::string& tree) {
    if (edits_.contains(tree) || tree == tree_) return edits_[tree];
    const auto difference =
        tree_.empty() ? std::nullopt : git_.ask({"diff-tree", "-r", "-t", "-z", "--no-renames", tree, tree_});
    if (!difference) throw Error("the files of the earlier run are gone");
    const Strings entries = git::split_entries(*difference);
    Edit edit;
    for (std::size_t i = 0; i + 1 < entries.size(); i += 2) {
        // ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", and then the path.
        const Strings fields = split(entries[i].substr(1), ' ');
        const Strings modes{fields.at(0), fields.at(1)};
        const std::string& path = entries[i + 1];
        edit.changes.push_back({path, contains(modes, folder_mode), fields.at(4) == "D", modes[0] == modes[1]});
        // What a step has opened through a link is seen under the name that the link leads to.
        if (contains(modes, submodule_mode) || contains(modes, link_mode) ||
            contains({".gitattributes", ".gitmodules"}, Path(path).filename().native()))
            edit.needs_checkout = path;
    }
    edit.naming_files = find_naming_files(edit);
    return edits_[tree] = std::move(edit);
}

/// Without its extension, which CMake and many languages leave out.
std::set<std::string> SourceEdits::find_naming_files(const Edit& edit) const {
    std::string names;
    for (const Edit::Change& change : edit.changes) {
        if (!change.is_content_only) names += Path(change.path).stem().native() + "\n";
    }
    if (names.empty()) return {};
    const os::Captured found = git_.attempt({"grep", "--no-color", "-lzFw", "-f", "-", tree_}, names);
    if (found.status.code > 1 || found.status.signal != 0) throw Error("{}", git::failure_message(found));
    std::set<std::string> files;
    for (const std::string& entry : git::split_entries(found.output)) files.insert(entry.substr(tree_.size() + 1));
    return files;
}

void SourceEdits::list() {
    if (std::exchange(is_listed_, true) || tree_.empty()) return;
    for (const std::string& entry : git::split_entries(git_.run({"ls-tree", "-r", "-t", "-z", tree_})))
        (entry.starts_with(folder_mode) ? folders_ : files_).push_back(entry.substr(entry.find('\t') + 1));
}

const Strings& SourceEdits::folders() {
    list();
    return folders_;
}

const Strings& SourceEdits::files() {
    list();
    return files_;
}

void SourceEdits::copy_in(const Edit& edit, const Path& checkout, const Path& scratch) const {
    // The job may have put links in place of folders. Git replaces those where it writes.
    const auto has_no_link = [](const Path& folder) { return os::weakly_canonical(folder) == folder; };
    if (!os::is_folder(checkout) || !has_no_link(checkout)) throw Error("a step has moved or removed the checkout");
    std::string written;
    for (const Edit::Change& change : std::views::reverse(edit.changes)) {
        const Path path = checkout / change.path;
        std::error_code is_not_empty;
        if (change.is_removed && has_no_link(path.parent_path())) std::filesystem::remove(path, is_not_empty);
        if (!change.is_removed && !change.is_folder) written += change.path + '\0';
    }
    if (written.empty()) return;
    const os::TemporaryFolder index(scratch, "index-");
    const git::Git writer = git_.in(checkout)
                                .with_variable("GIT_WORK_TREE", checkout)
                                .with_variable("GIT_INDEX_FILE", index.path() / "index")
                                .with_variable("GIT_LFS_SKIP_SMUDGE", "1")
                                .with_config("core.hooksPath", "/dev/null")
                                .with_config("core.fsmonitor", "false");
    writer.run({"read-tree", tree_});
    writer.run({"checkout-index", "--force", "-z", "--stdin"}, written);
}

}  // namespace ciorch::agent
