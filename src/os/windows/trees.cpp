#include <algorithm>

#include "ciorch/base/text.hpp"
#include "ciorch/os/file_entries.hpp"
#include "ciorch/os/tree_walk.hpp"

#include "../tree_copy.hpp"
#include "win32.hpp"

namespace ciorch::os {
namespace {

using EntryType = std::filesystem::file_type;

/// Files spell a path with either kind of slash, and JSON and Python's literals double the backslashes.
std::string relocated(std::string text, const Path& from, const Path& to) {
    for (const char* separator : {"/", "\\", "\\\\"})
        text = replace_all(text, replace_all(from.native(), "/", separator), replace_all(to.native(), "/", separator));
    return text;
}

void copy_file(const Path& from, const Path& to, const FileStatus& status, const Path& root,
               const CopyOptions& options) {
    if (options.links && CreateHardLinkW(long_path(to).c_str(), long_path(from).c_str(), nullptr) != 0) return;
    const Fd copy = create_in_place_of(to);
    if (!options.relocated_to.empty() && status.names == 1) {
        write_all(copy.get(), relocated(value_or_throw(read_file(from)), root, options.relocated_to), to.native());
    } else {
        copy_content(value_or_throw(open_to_read(from)).get(), copy.get(), to.native());
    }
    set_modified(copy.get(), status.modified);
    set_permissions(copy.get(), status.permissions);
}

void copy_folder(const Path& from, const Path& to, const Path& root, const CopyOptions& options) {
    check_listable(from);
    make_folders(to);
    for (const std::string& name : list_names(from)) {
        if (name == options.except && from == root) continue;
        const auto status = file_status(from / name, false);
        if (!status) throw_system_error(status.error(), "cannot read " + (from / name).native());
        if (status->type == EntryType::directory) {
            copy_folder(from / name, to / name, root, options);
        } else if (status->type == EntryType::symlink) {
            const Path target = relocated(os::read_symlink(from / name), root,
                                          options.relocated_to.empty() ? root : options.relocated_to);
            (is_folder(from / name) ? os::create_directory_symlink : os::create_symlink)(target, to / name);
        } else {
            copy_file(from / name, to / name, *status, root, options);
        }
    }
}

bool walk_entries(const Path& path, const std::function<bool(const TreeEntry&)>& visit) {
    const auto status = file_status(path, false);
    if (!status) return true;
    const Timestamp changed_at = (Timestamp{status->modified.tv_sec} * 1000) + (status->modified.tv_nsec / 1'000'000);
    if (!visit({path.native(), status->type == EntryType::regular, false, status->size, status->size, changed_at}))
        return false;
    return status->type != EntryType::directory || std::ranges::all_of(list_names(path), [&](const std::string& name) {
               return walk_entries(path / name, visit);
           });
}

}  // namespace

void copy_entries(const Path& from, const Path& to, const CopyOptions& options) {
    copy_folder(from, to, from, options);
}

void walk_tree(const Path& root, const std::function<bool(const TreeEntry&)>& visit) {
    walk_entries(root, visit);
}

std::uint64_t space_of_tree(const Path& root) {
    std::uint64_t space = 0;
    walk_entries(root, [&](const TreeEntry& entry) {
        space += entry.space;
        return true;
    });
    return space;
}

/// These two are for the users of containers, which Windows does not run. What is made in ProgramData, as the locks
/// are, every user may read and add to already.
void open_to_all(const Path& /*folder*/) {}
void share_with_owner(const Path& /*folder*/) {}

}  // namespace ciorch::os
