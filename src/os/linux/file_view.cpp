#include "file_view.hpp"

#include <algorithm>

#include <sys/mount.h>

#include "joined_root.hpp"
#include "mounts.hpp"

namespace ciorch::os {
namespace {

namespace fs = std::filesystem;

bool is_system_folder(const Path& path) {
    return contains({"etc", "home", "opt", "root", "srv", "usr", "var"}, path.relative_path().begin()->native());
}

class ViewBuilder {
public:
    explicit ViewBuilder(const SandboxPlan& plan) : plan_(plan), folders_(plan.folder), mounts_(plan.mounts) {
        std::ranges::stable_sort(mounts_, {}, &Mount::path);
    }

    void build(bool is_root) {
        set_propagation("/", MS_SLAVE);
        for (const Path& each : {plan_.folder, folders_.root, top_, folders_.layers}) make_folders(each);
        if (plan_.keeps_changes_in_memory) mount_new("tmpfs", folders_.layers, "mode=700");
        add_system();
        add_processes(is_root);
        add_devices();
        for (auto each = mounts_.begin(); each != mounts_.end(); ++each) {
            if (each + 1 == mounts_.end() || each[1].path != each->path) add(*each);
        }
        if (top_ != folders_.root) join_root(plan_);
        set_propagation(folders_.root, MS_SHARED);
    }

private:
    Path inside(const Path& path) const {
        return plan_.layers.empty() ? top_ / path.relative_path() : resolve_in(top_, path);
    }

    void mount_copy(const std::vector<Path>& sources, const Path& path) const {
        mount_copy_at(sources, inside(path), layer_of(folders_.layers, path), plan_.is_privileged());
    }

    void add_system() {
        if (!plan_.layers.empty()) {
            mount_copy(plan_.layers, "/");
            show("/sys", "/sys", Access::read_only);
            return;
        }
        host_mounts_ = mount_points();
        if (plan_.is_privileged()) {
            copy_on_write("/");
        } else {
            bind_mount("/", top_, Access::read_only);
        }
    }

    void add_processes(bool is_root) const {
        mount_new("proc", make_mount_point("/proc", true), nullptr);
        if (!is_root) return;
        // These go by the user id alone, whatever the namespace.
        for (const char* name : {"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver"}) {
            if (const Path path = inside("/proc") / name; os::exists(path)) bind_mount(path, path, Access::read_only);
        }
    }

    void add_devices() const {
        const Path folder = make_mount_point("/dev", true);
        mount_new("tmpfs", folder, "mode=755");
        for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"})
            show(Path("/dev") / name, Path("/dev") / name, Access::as_it_is);
        for (const Path& device : plan_.devices) show(device, device, Access::as_it_is);
        for (const char* name : {"pts", "shm"}) make_new_folder(folder / name);
        mount_new("devpts", folder / "pts", "newinstance,ptmxmode=0666,mode=620");
        mount_new("tmpfs", folder / "shm", "mode=1777");
        for (const auto& [name, target] : {std::pair{"ptmx", "pts/ptmx"},
                                           {"fd", "/proc/self/fd"},
                                           {"stdin", "/proc/self/fd/0"},
                                           {"stdout", "/proc/self/fd/1"},
                                           {"stderr", "/proc/self/fd/2"}}) {
            fs::create_symlink(target, folder / name);
        }
    }

    void add(const Mount& mount) const {
        const Path& source = mount.source.empty() ? mount.path : mount.source;
        switch (mount.kind) {
            case Mount::Kind::hidden: hide(mount.path); break;
            case Mount::Kind::scratch: add_scratch(mount.path); break;
            case Mount::Kind::readable: show(source, mount.path, Access::read_only); break;
            case Mount::Kind::writable: show(source, mount.path, Access::as_it_is); break;
            case Mount::Kind::copy_on_write: copy_on_write(mount.path); break;
        }
    }

    Path make_mount_point(const Path& path, bool as_folder) const {
        Path target = inside(path);
        if (os::exists(target)) return target;
        make_folders(as_folder ? target : target.parent_path());
        if (!as_folder) create_file(target);
        return target;
    }

    void show(const Path& source, const Path& path, Access access) const {
        if (os::exists(source)) bind_mount(source, make_mount_point(path, is_folder(source)), access);
    }

    void hide(const Path& path) const {
        const Path target = inside(path);
        if (is_folder(target)) {
            mount_new("tmpfs", target, fmt::format("mode={:o}", ownership_of(target)->mode & 07777U).c_str());
        } else if (os::exists(target)) {
            const Path empty = make_unique_folder(folders_.layers, "hidden-") / "file";
            create_file(empty);
            fs::permissions(empty, fs::perms::owner_read | fs::perms::owner_write);
            bind_mount(empty, target, Access::as_it_is);
        }
    }

    void add_scratch(const Path& path) const {
        const Path folder = layer_of(folders_.layers, path);
        make_new_folder(folder);
        fs::permissions(folder, fs::perms::all | fs::perms::sticky_bit);
        show(folder, path, Access::as_it_is);
    }

    /// Whether a mount that comes after that of `folder` will cover `path`.
    bool will_be_covered(const Path& path, const Path& folder) const {
        return lies_in(path, "/proc") || (lies_in(path, "/dev") && folder == "/") ||
               std::ranges::any_of(mounts_, [&](const Mount& mount) {
                   return lies_in(path, mount.path) && !lies_in(folder, mount.path);
               });
    }

    std::vector<Path> outermost_mounts_in(const Path& folder) const {
        std::vector<Path> found;
        for (const Path& point : host_mounts_) {
            if (point != folder && lies_in(point, folder) && (found.empty() || !lies_in(point, found.back())))
                found.push_back(point);
        }
        return found;
    }

    /// An overlay shows none of the mounts inside its folder, and only root may make one of a folder that has any.
    void copy_on_write(const Path& folder) const {
        const std::vector<Path> inner = outermost_mounts_in(folder);
        const Path target = make_mount_point(folder, true);
        if (!inner.empty() && !plan_.is_privileged()) {
            copy_entries(folder, target);
            return;
        }
        mount_copy({folder}, folder);
        for (const Path& point : inner) {
            if (will_be_covered(point, folder)) continue;
            if (folder == "/" && !is_system_folder(point)) {
                show(point, point, Access::read_only);
            } else {
                copy_if_possible(point);
            }
        }
    }

    void copy_entries(const Path& folder, const Path& target) const {
        const Path upper = layer_of(folders_.layers, folder);
        if (make_new_folder(upper)) copy_owner_and_mode(folder, upper);
        bind_mount(upper, target, Access::as_it_is);
        for (const Path& entry : list_folder(folder)) {
            if (will_be_covered(entry, folder)) continue;
            std::error_code unreadable;
            const fs::file_status status = fs::symlink_status(entry, unreadable);
            if (fs::is_symlink(status) || (fs::is_regular_file(status) && size_of(entry) <= largest_copied_file)) {
                fs::copy(entry, target / entry.filename(), fs::copy_options::copy_symlinks, unreadable);
            } else if (fs::is_directory(status) || fs::is_regular_file(status)) {
                copy_if_possible(entry);
            }
        }
    }

    /// Files, and some file systems, cannot be under an overlay.
    void copy_if_possible(const Path& path) const {
        try {
            if (is_folder(path)) {
                copy_on_write(path);
                return;
            }
        } catch (const Error&) {
            show(path, path, Access::read_only);
            return;
        }
        show(path, path, Access::read_only);
    }

    const SandboxPlan& plan_;
    ViewFolders folders_;
    Path top_ = plan_.work_folder.empty() ? folders_.root : folders_.stage;
    std::vector<Mount> mounts_;
    std::vector<Path> host_mounts_;
};

}  // namespace

bool lies_in(const Path& path, const Path& folder) {
    const std::string& text = path.native();
    const std::size_t size = folder.native().size();
    return text.starts_with(folder.native()) && (size == 1 || text.size() == size || text[size] == '/');
}

Path resolve_in(const Path& root, const Path& path) {
    constexpr int most_links = 40;
    Path reached = "/";
    Path rest = path.relative_path();
    for (int links = 0; !rest.empty();) {
        const std::string name = *rest.begin();
        rest = Path(rest.native().substr(name.size())).relative_path();
        if (name == ".") continue;
        const Path next = name == ".." ? reached.parent_path() : reached / name;
        std::error_code is_no_link;
        const Path target = fs::read_symlink(root / next.relative_path(), is_no_link);
        if (is_no_link || next == "/") {
            reached = next;
            continue;
        }
        if (++links > most_links) throw Error("{} leads into a loop of links", path.string());
        if (target.is_absolute()) reached = "/";
        rest = target.relative_path().empty() ? rest : target.relative_path() / rest;
    }
    return root / reached.relative_path();
}

void build_view(const SandboxPlan& plan, bool is_root) {
    ViewBuilder(plan).build(is_root);
}

}  // namespace ciorch::os
