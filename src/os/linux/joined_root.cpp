#include "joined_root.hpp"

#include <algorithm>

#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "mounts.hpp"

namespace ciorch::os {
namespace {

/// Each entry costs a job about a fifth of a millisecond.
constexpr std::size_t most_joined_entries = 256;

class RootJoiner {
public:
    explicit RootJoiner(const SandboxPlan& plan) : plan_(plan), folders_(plan.folder) {
        for (Path each = plan.work_folder; each != "/"; each = each.parent_path()) joined_.insert(each);
        for (const Path& folder : plan.joined) {
            std::set<Path> way;
            for (Path each = folder; each != "/"; each = each.parent_path()) way.insert(each);
            if (std::ranges::all_of(way, [&](const Path& each) { return can_join(staged(each)) && !is_shown(each); }))
                joined_.merge(way);
        }
    }

    void join() const {
        make_folders(folders_.files / plan_.work_folder.relative_path());
        bind_mount(folders_.files, folders_.root, Access::as_it_is);
        fill("/");
    }

private:
    Path staged(const Path& path) const { return folders_.stage / path.relative_path(); }

    /// Whether it is the machine's real file, or lies in a folder that is.
    bool is_shown(const Path& path) const {
        return std::ranges::any_of(plan_.mounts, [&](const Mount& mount) {
            return (mount.kind == Mount::Kind::readable || mount.kind == Mount::Kind::writable) &&
                   lies_in(path, mount.path);
        });
    }

    void fill(const Path& folder) const {
        const Path target = folders_.inside(folder);
        make_new_folder(target);
        // An earlier sandbox may have left a link there.
        if (folder == plan_.work_folder || std::filesystem::is_symlink(target)) return;
        if (is_first_) copy_owner_and_mode(staged(folder), target);
        for (const auto& name : list_names(staged(folder))) {
            try {
                if (!joined_.contains(folder / name)) add_entry(folder / name);
            } catch (const std::exception&) {
                if (!plan_.layers.empty() || os::exists(folder / name))
                    throw;  // or else the machine has removed it meanwhile
            }
        }
        for (const Path& inner : joined_) {
            if (inner.parent_path() == folder) fill(inner);
        }
    }

    /// A small file is copied, so that it can be replaced, as git does with ~/.gitconfig.
    void add_entry(const Path& path) const {
        const Path source = staged(path);
        const Path target = folders_.inside(path);
        std::error_code unreadable;
        const auto status = std::filesystem::symlink_status(source, unreadable);
        if (unreadable || (!is_first_ && std::filesystem::is_symlink(target))) return;
        const bool is_copied = std::filesystem::is_regular_file(status) && size_of(source) <= largest_copied_file &&
                               !is_shown(path) && access(source.c_str(), R_OK | W_OK) == 0;
        if (is_copied || std::filesystem::is_symlink(status)) {
            if (is_first_) std::filesystem::copy(source, target, std::filesystem::copy_options::copy_symlinks);
            return;
        }
        if (std::filesystem::is_directory(status)) {
            make_new_folder(target);
        } else if (!os::exists(target)) {
            create_file(target);
        }
        bind_mount(source, target, Access::as_it_is);
    }

    const SandboxPlan& plan_;
    ViewFolders folders_;
    std::set<Path> joined_;
    bool is_first_ = !os::exists(folders_.files / "proc");
};

}  // namespace

bool can_join(const Path& folder) {
    struct statfs system{};
    return access(folder.c_str(), R_OK | X_OK) == 0 && statfs(folder.c_str(), &system) == 0 &&
           system.f_type != AUTOFS_SUPER_MAGIC && list_names(folder).size() <= most_joined_entries;
}

void join_root(const SandboxPlan& plan) {
    RootJoiner(plan).join();
}

}  // namespace ciorch::os
