#include "ciorch/os/file_parts.hpp"

#include <cerrno>

#include <unistd.h>

namespace ciorch::os {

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
