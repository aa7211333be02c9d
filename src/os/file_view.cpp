#include "file_view.hpp"

#include <algorithm>

#include <sys/mount.h>
#include <unistd.h>

#include "mounts.hpp"

namespace ciorch::os {
namespace {

namespace fs = std::filesystem;

/// Of a file beside a mount point, which no overlay can cover. A larger one is read-only.
constexpr std::uint64_t largest_copied_file = std::uint64_t{1} << 20U;

/// By their spelling, which is plain here. Many times faster than is_within().
bool lies_in(const Path& path, const Path& folder) {
    const std::string& text = path.native();
    const std::size_t size = folder.native().size();
    return text.starts_with(folder.native()) && (size == 1 || text.size() == size || text[size] == '/');
}

bool is_system_folder(const Path& path) {
    return contains({"etc", "home", "opt", "root", "srv", "usr", "var"}, path.relative_path().begin()->native());
}

class ViewBuilder {
public:
    explicit ViewBuilder(const SandboxPlan& plan) : plan_(plan), folders_(plan.folder), mounts_(plan.mounts) {
        std::ranges::stable_sort(mounts_, {}, &Mount::path);
    }

    void build() {
        set_propagation("/", MS_SLAVE);
        host_mounts_ = mount_points();
        for (const Path& each : {plan_.folder, folders_.root, folders_.layers}) make_folders(each);
        if (plan_.keeps_changes_in_memory) mount_new("tmpfs", folders_.layers, "mode=700");
        if (is_real_root()) {
            copy_on_write("/");
        } else {
            bind_mount("/", folders_.root, Access::read_only);
        }
        add_processes();
        add_devices();
        for (auto each = mounts_.begin(); each != mounts_.end(); ++each) {
            if (each + 1 == mounts_.end() || each[1].path != each->path) add(*each);
        }
        set_propagation(folders_.root, MS_SHARED);
    }

private:
    void add_processes() const {
        mount_new("proc", folders_.inside("/proc"), nullptr);
        if (geteuid() != 0) return;
        // These go by the user id alone, whatever the namespace.
        for (const char* name : {"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver"}) {
            if (const Path path = folders_.inside("/proc") / name; os::exists(path))
                bind_mount(path, path, Access::read_only);
        }
    }

    void add_devices() const {
        const Path folder = folders_.inside("/dev");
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
        Path target = folders_.inside(path);
        if (os::exists(target)) return target;
        make_folders(as_folder ? target : target.parent_path());
        if (!as_folder) create_file(target);
        return target;
    }

    void show(const Path& source, const Path& path, Access access) const {
        if (os::exists(source)) bind_mount(source, make_mount_point(path, is_folder(source)), access);
    }

    void hide(const Path& path) const {
        const Path target = folders_.inside(path);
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
        if (!inner.empty() && !is_real_root()) {
            copy_entries(folder, target);
            return;
        }
        mount_copy_at(folder, target, folders_.layers);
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
        bind_mount(make_upper_folder(folders_.layers, folder, target), target, Access::as_it_is);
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
    std::vector<Mount> mounts_;
    std::vector<Path> host_mounts_;
};

}  // namespace

void build_view(const SandboxPlan& plan) {
    ViewBuilder(plan).build();
}

void mount_copy_at(const Path& source, const Path& target, const Path& layers) {
    const Path upper = make_upper_folder(layers, source, target);
    mount_overlay(source, upper, upper.native() + ".work", target);
}

}  // namespace ciorch::os
