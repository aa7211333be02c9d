#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <ranges>
#include <set>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ciorch/archive/archive.hpp"
#include "ciorch/base/text.hpp"

#include "library.hpp"

namespace ciorch::archive {
namespace {

using Times = std::array<timespec, 2>;

Times times_of(archive_entry* entry) {
    return {timespec{0, UTIME_OMIT}, timespec{archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)}};
}

/// Without a trailing slash, so that the root is empty.
std::string normal_form(const Path& path) {
    std::string text = path.lexically_normal();
    if (text.ends_with('/')) text.pop_back();
    return text;
}

class Bounds {
public:
    explicit Bounds(const Destination& destination) : base_(destination.base) {
        for (const Path& folder : destination.allowed) allowed_.push_back(normal_form(folder));
    }

    std::string place(const char* name) const {
        std::string path = normal_form(base_ / name);
        const auto holds_it = [&](const std::string& folder) {
            return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
        };
        if (std::ranges::none_of(allowed_, holds_it)) {
            throw Error("the archive's entry '{}' would land outside {}", printable(name), list_choices(allowed_));
        }
        return path;
    }

private:
    Path base_;
    Strings allowed_;
};

class Unpacker {
public:
    Unpacker(int from, const Destination& destination)
        : reader_(from), bounds_(destination), exact_(destination.fidelity == Fidelity::exact) {}

    std::size_t unpack() {
        std::size_t files = 0;
        while (archive_entry* entry = reader_.next()) {
            const std::string path = bounds_.place(archive_entry_pathname(entry));
            if (archive_entry_filetype(entry) == AE_IFDIR) {
                make_folder(path, entry);
                continue;
            }
            make_parent(path);
            ++files;
            if (const char* original = archive_entry_hardlink(entry)) {
                make_hard_link(bounds_.place(original), path);
            } else if (const char* target = archive_entry_symlink(entry)) {
                if (!exact_)
                    throw Error("the archive's entry '{}' is a symbolic link",
                                printable(archive_entry_pathname(entry)));
                create_in_place_of(path);
                links_.push_back({path, times_of(entry), 0, target});
            } else if (archive_entry_filetype(entry) == AE_IFREG) {
                write_file(path, entry);
            }
        }
        finish();
        return files;
    }

private:
    /// Links come last, so that no entry is written through one; an empty file holds their place. Then come the modes
    /// of folders, which may forbid writing.
    struct Deferred {
        std::string path;
        Times times;
        mode_t mode = 0;
        std::string target;
    };

    [[noreturn]] static void refuse(const std::string& path) { os::throw_system_error(errno, "cannot write " + path); }

    void make_parent(const std::string& path) {
        const std::string_view parent(path.data(), path.rfind('/'));
        if (parent == last_parent_ || parent.empty()) return;
        os::make_folders(parent);
        last_parent_ = parent;
    }

    void make_folder(const std::string& path, archive_entry* entry) {
        if (mkdir(path.c_str(), 0777) != 0) {
            os::make_folders(path);
            if (exact_) chmod(path.c_str(), S_IRWXU);
        }
        last_parent_ = path;
        if (exact_) folders_.push_back({path, times_of(entry), archive_entry_perm(entry)});
    }

    static void make_hard_link(const std::string& original, const std::string& path) {
        std::error_code problem;
        // Through a linked folder, the two names may be one.
        if (std::filesystem::equivalent(original, path, problem) && !std::filesystem::is_symlink(path)) return;
        unlink(path.c_str());
        if (link(original.c_str(), path.c_str()) == 0) return;
        if (errno != EXDEV || !std::filesystem::copy_file(original, path, problem)) refuse(path);
    }

    /// What is there goes first, unless it is a folder with something in it.
    static os::Fd create_in_place_of(const std::string& path) {
        const auto create = [&] { return os::Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)); };
        os::Fd file = create();
        if (!file && errno == EEXIST && std::remove(path.c_str()) == 0) file = create();
        if (!file) refuse(path);
        return file;
    }

    void write_file(const std::string& path, archive_entry* entry) {
        struct stat replaced{};
        const bool keeps_mode = !exact_ && lstat(path.c_str(), &replaced) == 0 && S_ISREG(replaced.st_mode);
        const os::Fd file = create_in_place_of(path);
        if (keeps_mode) fchmod(file.get(), replaced.st_mode & ACCESSPERMS);
        reader_.read([&](std::string_view piece) { os::write_all(file.get(), piece, path); });
        if (!exact_) return;
        fchmod(file.get(), archive_entry_perm(entry) & ACCESSPERMS);
        futimens(file.get(), times_of(entry).data());
    }

    void finish() const {
        std::set<std::string_view> replaced;
        for (const Deferred& link : links_) {
            replaced.insert(link.path);
            unlink(link.path.c_str());
            if (symlink(link.target.c_str(), link.path.c_str()) != 0) refuse(link.path);
            utimensat(AT_FDCWD, link.path.c_str(), link.times.data(), AT_SYMLINK_NOFOLLOW);
        }
        for (const Deferred& folder : std::views::reverse(folders_)) {
            if (replaced.contains(folder.path)) continue;
            chmod(folder.path.c_str(), folder.mode);
            utimensat(AT_FDCWD, folder.path.c_str(), folder.times.data(), 0);
        }
    }

    Reader reader_;
    Bounds bounds_;
    bool exact_;
    std::string last_parent_;
    std::vector<Deferred> links_;
    std::vector<Deferred> folders_;
};

}  // namespace

std::size_t unpack(int from, const Destination& destination) {
    return Unpacker(from, destination).unpack();
}

void check(int from, const Destination& destination) {
    const Bounds bounds(destination);
    Reader reader(from);
    while (archive_entry* entry = reader.next()) {
        bounds.place(archive_entry_pathname(entry));
        if (const char* original = archive_entry_hardlink(entry)) bounds.place(original);
        reader.read([](std::string_view) {});
    }
}

}  // namespace ciorch::archive
