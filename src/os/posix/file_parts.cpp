#include "ciorch/os/file_parts.hpp"

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

namespace ciorch::os {

Fd open_to_append(const Path& path) {
    Fd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!fd) throw_system_error(errno, fmt::format("cannot write {}", path.string()));
    return fd;
}

std::string read_at(int fd, std::uint64_t offset, std::size_t size) {
    std::string bytes(size, '\0');
    std::size_t filled = 0;
    while (filled < size) {
        const ssize_t count = pread(fd, bytes.data() + filled, size - filled, static_cast<off_t>(offset + filled));
        if (count == 0) break;
        if (count < 0 && errno != EINTR) throw_system_error(errno, "cannot read");
        if (count > 0) filled += static_cast<std::size_t>(count);
    }
    bytes.resize(filled);
    return bytes;
}

}  // namespace ciorch::os
