#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <ranges>
#include <set>

#include "ciorch/archive/archive.hpp"
#include "ciorch/base/text.hpp"
#include "ciorch/os/file_entries.hpp"
#include "ciorch/os/file_status.hpp"

#include "library.hpp"

namespace ciorch::archive {
namespace {

constexpr unsigned access_permissions = 0777;

timespec time_of(archive_entry* entry) {
    return {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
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
                os::make_hard_link(bounds_.place(original), path);
            } else if (const char* target = archive_entry_symlink(entry)) {
                if (!exact_)
                    throw Error("the archive's entry '{}' is a symbolic link",
                                printable(archive_entry_pathname(entry)));
                os::create_in_place_of(path);
                links_.push_back({path, time_of(entry), 0, target});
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
        timespec modified;
        unsigned mode = 0;
        std::string target;
    };

    void make_parent(const std::string& path) {
        const std::string_view parent(path.data(), path.rfind('/'));
        if (parent == last_parent_ || parent.empty()) return;
        os::make_folders(parent);
        last_parent_ = parent;
    }

    void make_folder(const std::string& path, archive_entry* entry) {
        os::make_folders(path);
        if (exact_) os::set_permissions(Path(path), 0700);
        last_parent_ = path;
        if (exact_) folders_.push_back({path, time_of(entry), archive_entry_perm(entry)});
    }

    void write_file(const std::string& path, archive_entry* entry) {
        const os::FileStatus replaced =
            exact_ ? os::FileStatus() : os::file_status(path, false).value_or(os::FileStatus());
        const os::Fd file = os::create_in_place_of(path);
        if (replaced.type == std::filesystem::file_type::regular)
            os::set_permissions(file.get(), replaced.permissions & access_permissions);
        reader_.read([&](std::string_view piece) { os::write_all(file.get(), piece, path); });
        if (!exact_) return;
        os::set_permissions(file.get(), archive_entry_perm(entry) & access_permissions);
        os::set_modified(file.get(), time_of(entry));
    }

    void finish() const {
        std::set<std::string_view> replaced;
        for (const Deferred& link : links_) {
            replaced.insert(link.path);
            os::make_symbolic_link(link.target, link.path);
            os::set_modified(Path(link.path), link.modified);
        }
        for (const Deferred& folder : std::views::reverse(folders_)) {
            if (replaced.contains(folder.path)) continue;
            os::set_permissions(Path(folder.path), folder.mode);
            os::set_modified(Path(folder.path), folder.modified);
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
