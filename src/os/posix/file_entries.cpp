#include "ciorch/os/file_entries.hpp"

#include <array>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ciorch::os {

namespace {

[[noreturn]] void refuse_entry(const Path& path) {
    throw_system_error(errno, "cannot write " + path.native());
}

std::array<timespec, 2> only_modified(timespec time) {
    return {timespec{0, UTIME_OMIT}, time};
}

}  // namespace

Fd create_in_place_of(const Path& path) {
    const auto create = [&] { return Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)); };
    Fd file = create();
    if (!file && errno == EEXIST && std::remove(path.c_str()) == 0) file = create();
    if (!file) refuse_entry(path);
    return file;
}

void make_hard_link(const Path& original, const Path& path) {
    std::error_code problem;
    // Through a linked folder, the two names may be one.
    if (std::filesystem::equivalent(original, path, problem) && !os::is_symlink(path)) return;
    unlink(path.c_str());
    if (link(original.c_str(), path.c_str()) == 0) return;
    if (errno != EXDEV || !std::filesystem::copy_file(original, path, problem)) refuse_entry(path);
}

void make_symbolic_link(const std::string& target, const Path& path) {
    unlink(path.c_str());
    if (symlink(target.c_str(), path.c_str()) != 0) refuse_entry(path);
}

void set_permissions(int fd, unsigned permissions) {
    fchmod(fd, permissions);
}

void set_permissions(const Path& path, unsigned permissions) {
    chmod(path.c_str(), permissions);
}

void set_modified(int fd, timespec time) {
    futimens(fd, only_modified(time).data());
}

void set_modified(const Path& path, timespec time) {
    utimensat(AT_FDCWD, path.c_str(), only_modified(time).data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace ciorch::os
