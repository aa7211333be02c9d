#include "ciorch/os/disk.hpp"

#include <cstdint>

namespace ciorch::os {

bool is_disk_full(const std::filesystem::path& path) {
    constexpr std::uintmax_t least_room = std::uintmax_t{16} << 20U;
    std::error_code unknown;
    const std::filesystem::space_info space = std::filesystem::space(path, unknown);
    // A file system with no limit, such as ramfs, tells a capacity of 0.
    return !unknown && space.capacity > 0 && space.available < least_room;
}

}  // namespace ciorch::os
