#include "ciorch/os/files.hpp"

#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ciorch/os/file_status.hpp"

#include "../posix/native.hpp"

namespace ciorch::os {

std::optional<Ownership> ownership_of(const Path& path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) return std::nullopt;
    return Ownership{status.st_mode, status.st_uid, status.st_gid, false};
}

std::vector<std::string> list_names(const Path& folder) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
        if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
    }
    return names;
}

Fd make_memory_file() {
    return make_unnamed_file(os::temp_directory_path());
}

Fd open_unnamed_file(const Path& /*folder*/) {
    return {};
}

int sync_data(int fd) {
    return fsync(fd);
}

std::string descriptor_path(int fd) {
    return fmt::format("/dev/fd/{}", fd);
}

Path path_for_other_processes(int /*fd*/) {
    throw Error("passing a key to ssh needs Linux");
}

}  // namespace ciorch::os
