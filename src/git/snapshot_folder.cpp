#include "snapshot_folder.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/trees.hpp"

namespace ciorch::git {

Path shared_folder(const Path& parent, std::string_view source) {
    return parent / sha256_hex(source).substr(0, 16);
}

Path make_snapshot_folder(const Path& shared) {
    // The name must also differ from those that other servers with the same database have made.
    Path folder = os::make_unique_folder(shared, std::string(snapshot_prefix) + os::random_hex(4));
    // For the users of containers. The state folder keeps others out.
    std::filesystem::permissions(folder, std::filesystem::status(shared).permissions());
    return folder;
}

void link_large_files(const Path& folder, const Path& repository) {
    const Path large_files = repository / "lfs/objects";
    if (!os::exists(large_files)) return;
    os::make_folders(folder / "lfs");
    if (is_windows) {  // where few users may make a symbolic link
        os::copy_tree(large_files, folder / "lfs/objects", {.links = true});
    } else {
        os::create_directory_symlink(large_files, folder / "lfs/objects");
    }
}

void write_manifest(const Snapshot& snapshot) {
    os::write_file(Snapshot::manifest(snapshot.folder), json::write(snapshot));
}

}  // namespace ciorch::git
