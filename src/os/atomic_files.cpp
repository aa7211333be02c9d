#include <array>
#include <cerrno>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ciorch/os/files.hpp"
#include "ciorch/os/system.hpp"

namespace ciorch::os {
namespace {

/// A hidden file whose name goes with this object.
class Draft {
public:
    explicit Draft(const Path& folder) : path_(folder / (".draft-" + random_hex(8))) {
        fd_ = Fd(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!fd_) throw Error("cannot write in {}: {}", folder.string(), last_error());
    }
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() { unlink(path_.c_str()); }

    const Path& path() const { return path_; }
    Fd& fd() { return fd_; }

private:
    Path path_;
    Fd fd_;
};

}  // namespace

void replace_file(const Path& path, std::string_view bytes) {
    Draft draft(path.parent_path());
    write_all(draft.fd().get(), bytes, path.native());
    if (rename(draft.path().c_str(), path.c_str()) != 0)
        throw Error("cannot write {}: {}", path.string(), last_error());
}

Fd make_unnamed_file(const Path& folder) {
    make_folders(folder);
    Fd fd(open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600));
    if (fd) return fd;
    Draft draft(folder);  // NFS has no O_TMPFILE
    return std::move(draft.fd());
}

bool publish_file(int fd, const Path& path) {
    make_folders(path.parent_path());
    const std::string handle = fmt::format("/proc/self/fd/{}", fd);
    if (linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
    if (errno == EEXIST) return false;
    Draft draft(path.parent_path());
    copy_content(fd, draft.fd().get(), path.native());
    if (link(draft.path().c_str(), path.c_str()) == 0) return true;
    if (errno == EEXIST) return false;
    throw Error("cannot write {}: {}", path.string(), last_error());
}

void copy_content(int from, int to, std::string_view what) {
    off_t offset = 0;
    while (copy_file_range(from, &offset, to, nullptr, std::size_t{1} << 30U, 0) > 0) {
    }
    // The rest, where the kernel would not copy; this also finds the cause of a failure.
    lseek(from, offset, SEEK_SET);
    read_pieces(from, [&](std::string_view piece) { write_all(to, piece, what); });
}

void rewind(int fd) {
    lseek(fd, 0, SEEK_SET);
}

void flush_to_disk(int fd, std::string_view what) {
    if (fdatasync(fd) != 0) throw Error("cannot write {}: {}", what, last_error());
}

std::uint64_t size_of(int fd) {
    struct stat status{};
    return fstat(fd, &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

Timestamp modified_at(const Path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return 0;
    return (Timestamp{status.st_mtim.tv_sec} * 1000) + (status.st_mtim.tv_nsec / 1'000'000);
}

void touch(const Path& path) {
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

}  // namespace ciorch::os
