#include "ciorch/os/machine_lock.hpp"

#include <fcntl.h>

namespace ciorch::os {
namespace {

/// A `length` of 0 goes to the end of all files.
struct flock byte_range(short type, off_t start, off_t length) {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
}

bool has_lock_within(int file, off_t start, off_t length) {
    struct flock range = byte_range(F_WRLCK, start, length);
    return fcntl(file, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace

Fd try_lock_for_machine(const Path& file) {
    Fd fd(open(file.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644));
    if (!fd) throw Error("cannot open {}: {}", file.string(), last_error());
    // Each running kernel locks a byte of its own.
    constexpr std::size_t places = std::size_t{1} << 30U;
    const std::string kernel = read_file("/proc/sys/kernel/random/boot_id").value_or("");
    if (kernel.empty()) return fd;
    const auto own = static_cast<off_t>(1 + (std::hash<std::string>()(kernel) % places));
    struct flock range = byte_range(F_RDLCK, own, 1);
    if (fcntl(fd.get(), F_OFD_SETLK, &range) != 0) throw Error("cannot lock {}: {}", file.string(), last_error());
    if (has_lock_within(fd.get(), 0, own) || has_lock_within(fd.get(), own + 1, 0)) return {};
    return fd;
}

}  // namespace ciorch::os
