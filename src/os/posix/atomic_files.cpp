#include <cerrno>
#include <cstdio>

#include <fcntl.h>
#include <unistd.h>

#include "ciorch/os/files.hpp"
#include "ciorch/os/platform.hpp"

#include "native.hpp"

namespace ciorch::os {
namespace {

/// A hidden file whose name goes with this object.
struct Draft {
    explicit Draft(const Path& folder)
        : path(folder / (".draft-" + random_hex(8))),
          fd(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {
        if (!fd) throw_system_error(errno, fmt::format("cannot write in {}", folder.string()));
    }
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() { unlink(path.c_str()); }

    Path path;
    Fd fd;
};

}  // namespace

void replace_file(const Path& path, std::string_view bytes) {
    const Draft draft(path.parent_path());
    write_all(draft.fd.get(), bytes, path.native());
    if (rename(draft.path.c_str(), path.c_str()) != 0)
        throw_system_error(errno, fmt::format("cannot write {}", path.string()));
}

Fd make_unnamed_file(const Path& folder) {
    make_folders(folder);
    if (Fd fd = open_unnamed_file(folder)) return fd;
    Draft draft(folder);  // as on NFS
    return std::move(draft.fd);
}

bool publish_file(int fd, const Path& path) {
    make_folders(path.parent_path());
    const std::string handle = descriptor_path(fd);
    if (linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
    if (errno == EEXIST) return false;
    const Draft draft(path.parent_path());
    copy_content(fd, draft.fd.get(), path.native());
    if (link(draft.path.c_str(), path.c_str()) == 0) return true;
    if (errno == EEXIST) return false;
    throw_system_error(errno, fmt::format("cannot write {}", path.string()));
}

}  // namespace ciorch::os
