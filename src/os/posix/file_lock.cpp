#include "ciorch/os/file_lock.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>

#include "ciorch/os/files.hpp"

namespace ciorch::os {
namespace {

FileLock lock_with(const Path& path, LockMode mode, int flags) {
    Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    while (fd && flock(fd.get(), (mode == LockMode::shared ? LOCK_SH : LOCK_EX) | flags) != 0) {
        if (errno != EINTR) return {};
    }
    return FileLock(std::move(fd));
}

}  // namespace

void FileLock::release() {
    flock(get(), LOCK_UN);
    close();
}

FileLock lock(const Path& path, LockMode mode) {
    FileLock taken = lock_with(path, mode, 0);
    if (!taken) throw_system_error(errno, "cannot lock " + path.string());
    return taken;
}

FileLock try_lock(const Path& path, LockMode mode) {
    return lock_with(path, mode, LOCK_NB);
}

}  // namespace ciorch::os
