#include "scratch_folder.hpp"

#include "ciorch/base/units.hpp"

namespace ciorch::cli {

ScratchFolder::ScratchFolder(const Path& parent, std::string_view prefix)
    : folder_(parent, prefix), lock_(os::lock(folder_.path(), os::LockMode::shared)) {
    // A younger one may be about to be locked.
    constexpr Duration least_age = std::chrono::minutes(1);
    for (const Path& other : os::list_folder(parent)) {
        if (!other.filename().native().starts_with(prefix) ||
            Duration(timestamp_now() - os::modified_at(other)) < least_age)
            continue;
        if (const os::FileLock lock = os::try_lock(other, os::LockMode::exclusive)) os::remove_tree(other);
    }
}

}  // namespace ciorch::cli
