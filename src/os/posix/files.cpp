#include "ciorch/os/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <tuple>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ciorch/os/file_parts.hpp"
#include "ciorch/os/file_status.hpp"

#include "native.hpp"

namespace ciorch::os {
namespace {

Fd open_to_write(const Path& path, int flags) {
    Fd fd(open(path.c_str(), flags | O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (!fd) throw_system_error(errno, fmt::format("cannot write {}", path.string()));
    return fd;
}

std::expected<FileStatus, int> to_file_status(int result, const struct stat& status) {
    using Type = std::filesystem::file_type;
    if (result != 0) return std::unexpected(errno);
    auto type = S_ISREG(status.st_mode) ? Type::regular : Type::unknown;
    if (S_ISDIR(status.st_mode)) type = Type::directory;
    if (S_ISLNK(status.st_mode)) type = Type::symlink;
    return FileStatus{type,
                      status.st_mode & 07777U,
                      static_cast<std::uint64_t>(status.st_size),
                      status.st_nlink,
                      {status.st_dev, status.st_ino},
                      status.st_mtim};
}

bool remove_entry(int parent, const char* name, bool known_folder) noexcept {
    if (!known_folder) {
        if (unlinkat(parent, name, 0) == 0 || errno == ENOENT) return true;
        if (errno != EISDIR && errno != EPERM) return false;
    }
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0) return true;
    struct stat status{};
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode)) return false;
    if ((status.st_mode & S_IRWXU) != S_IRWXU) fchmodat(parent, name, S_IRWXU, 0);
    const int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR* folder = fd < 0 ? nullptr : fdopendir(fd);
    if (folder == nullptr) return false;
    while (const dirent* entry = readdir(folder)) {
        const std::string_view child = entry->d_name;
        if (child != "." && child != "..") remove_entry(fd, entry->d_name, entry->d_type == DT_DIR);
    }
    closedir(folder);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

}  // namespace

std::expected<FileStatus, int> file_status(const Path& path, bool follows_links) {
    struct stat status{};
    return to_file_status(fstatat(AT_FDCWD, path.c_str(), &status, follows_links ? 0 : AT_SYMLINK_NOFOLLOW), status);
}

std::expected<FileStatus, int> file_status(int fd) {
    struct stat status{};
    return to_file_status(fstat(fd, &status), status);
}

void check_listable(const std::string& folder) {
    if (access(folder.c_str(), R_OK | X_OK) != 0) throw_system_error(errno, fmt::format("cannot read {}", folder));
}

Result<Fd> open_to_read(const Path& path) {
    Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!fd || fstat(fd.get(), &status) != 0) return failed("cannot read {}: {}", path.string(), last_error());
    if (S_ISDIR(status.st_mode)) return failed("cannot read {}: it is a folder", path.string());
    return fd;
}

Fd create_file(const Path& path) {
    return open_to_write(path, O_TRUNC);
}

Fd open_to_append(const Path& path) {
    return open_to_write(path, O_APPEND);
}

void seek(int fd, std::uint64_t offset) {
    lseek(fd, static_cast<off_t>(offset), SEEK_SET);
}

void flush_to_disk(int fd, std::string_view what) {
    if (sync_data(fd) != 0) throw_system_error(errno, fmt::format("cannot write {}", what));
}

Timestamp modified_at(const Path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return 0;
    return (Timestamp{status.st_mtim.tv_sec} * 1000) + (status.st_mtim.tv_nsec / 1'000'000);
}

bool make_private(const Path& folder) {
    return chmod(folder.c_str(), S_IRWXU) == 0;
}

void touch(const Path& path) {
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

bool exists(const Path& path) {
    return access(path.c_str(), F_OK) == 0;
}

bool is_folder(const Path& path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

std::optional<std::uint64_t> plain_file_size(const std::string& path) {
    static const uid_t user = geteuid();
    struct stat status{};
    constexpr mode_t usable = S_IRUSR | S_IWUSR;
    const bool is_plain = lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
                          status.st_uid == user && (status.st_mode & usable) == usable;
    return is_plain ? std::optional<std::uint64_t>(status.st_size) : std::nullopt;
}

void make_folders(const Path& path) {
    if (mkdir(path.c_str(), 0777) == 0) return;
    std::error_code problem;
    std::filesystem::create_directories(path, problem);
    if (problem) throw_system_error(problem.value(), "cannot make the folder " + path.string());
}

bool make_new_folder(const Path& path) {
    if (mkdir(path.c_str(), 0777) == 0) return true;
    if (errno != EEXIST) throw_system_error(errno, fmt::format("cannot make the folder {}", path.string()));
    return false;
}

Path make_unique_folder(const Path& parent, std::string_view prefix) {
    const std::string pattern = (parent / prefix).string() + "XXXXXX";
    std::string name = pattern;
    if (mkdtemp(name.data()) != nullptr) return name;
    make_folders(parent);
    name = pattern;
    if (mkdtemp(name.data()) == nullptr)
        throw_system_error(errno, fmt::format("cannot make a folder in {}", parent.string()));
    return name;
}

bool remove_tree(const Path& path) noexcept {
    return remove_entry(AT_FDCWD, path.c_str(), false);
}

void set_ownership(const Path& path, const Ownership& ownership) {
    std::ignore = lchown(path.c_str(), ownership.user, ownership.group);
    chmod(path.c_str(), ownership.mode);
}

}  // namespace ciorch::os
