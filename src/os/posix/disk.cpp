#include "ciorch/os/disk.hpp"

#include <cerrno>
#include <cstdint>

#include <sys/statvfs.h>

namespace ciorch::os {
std::string disk_problem(const Path& folder) {
    constexpr std::uint64_t least_bytes = std::uint64_t{16} << 20U;
    constexpr std::uint64_t least_inodes = 64;
    struct statvfs disk{};
    if (statvfs(folder.c_str(), &disk) != 0) return errno == EIO || errno == ESTALE ? "has a failing disk" : "";
    if ((disk.f_flag & ST_RDONLY) != 0) return "has a read-only disk";
    // A file system with no limit reports a total of 0, as ramfs does for blocks and Btrfs for inodes.
    if (disk.f_blocks > 0 && std::uint64_t{disk.f_bavail} * disk.f_frsize < least_bytes) return full_disk;
    return disk.f_files > 0 && disk.f_favail < least_inodes ? "has a disk with no inodes left" : "";
}

}  // namespace ciorch::os
