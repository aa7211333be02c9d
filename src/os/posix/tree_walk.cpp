#include "ciorch/os/tree_walk.hpp"

#include <algorithm>
#include <cerrno>

#include <sys/stat.h>
#include <unistd.h>

namespace ciorch::os {
namespace {

using StatusVisitor = std::function<bool(const std::string&, const struct stat&)>;

bool walk_statuses(const std::string& path, const StatusVisitor& visit) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) {
        if (errno == ENOENT || errno == EACCES) return true;
        throw_system_error(errno, "cannot look at " + path);
    }
    if (!visit(path, status)) return false;
    if (!S_ISDIR(status.st_mode)) return true;
    constexpr mode_t to_list = S_IRUSR | S_IXUSR;
    if ((status.st_mode & to_list) != to_list) chmod(path.c_str(), status.st_mode | to_list);
    return std::ranges::all_of(list_names(path),
                               [&](const std::string& name) { return walk_statuses(path + "/" + name, visit); });
}

}  // namespace

void walk_tree(const Path& root, const std::function<bool(const TreeEntry&)>& visit) {
    const uid_t user = geteuid();
    walk_statuses(root, [&](const std::string& path, const struct stat& status) {
        return visit({path, S_ISREG(status.st_mode), user != 0 && status.st_uid != user,
                      static_cast<std::uint64_t>(status.st_size), static_cast<std::uint64_t>(status.st_blocks) * 512,
                      (status.st_ctim.tv_sec * 1000) + (status.st_ctim.tv_nsec / 1'000'000)});
    });
}

std::uint64_t space_of_tree(const Path& root) {
    struct stat status{};
    if (lstat(root.c_str(), &status) != 0) return 0;
    const auto space = static_cast<std::uint64_t>(status.st_blocks) * 512;
    if (!S_ISDIR(status.st_mode)) return space / std::max<std::uint64_t>(status.st_nlink, 1);
    std::uint64_t inside = 0;
    for (const auto& name : list_names(root)) inside += space_of_tree(root / name);
    return space + inside;
}

void share_with_owner(const Path& folder) {
    const auto owner = ownership_of(folder);
    if (!owner) return;
    walk_statuses(folder, [&](const std::string& path, const struct stat& status) {
        if (status.st_uid == owner->user || lchown(path.c_str(), owner->user, owner->group) != 0) return true;
        if (!S_ISLNK(status.st_mode)) chmod(path.c_str(), (status.st_mode & S_IXUSR) != 0 ? 0777 : 0666);
        return true;
    });
}

}  // namespace ciorch::os
