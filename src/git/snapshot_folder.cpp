#include "snapshot_folder.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"

namespace ciorch::git {

Path shared_folder(const Path& parent, std::string_view source) {
    return parent / sha256_hex(source).substr(0, 16);
}

Path make_snapshot_folder(const Path& shared) {
    Path folder = os::make_unique_folder(shared, snapshot_prefix);
    // For the users of containers. The state folder keeps others out.
    std::filesystem::permissions(folder, std::filesystem::status(shared).permissions());
    return folder;
}

void link_large_files(const Path& folder, const Path& repository) {
    const Path large_files = repository / "lfs/objects";
    if (!os::exists(large_files)) return;
    os::make_folders(folder / "lfs");
    os::create_directory_symlink(large_files, folder / "lfs/objects");
}

void write_manifest(const Snapshot& snapshot) {
    os::write_file(Snapshot::manifest(snapshot.folder), json::write(snapshot));
}

}  // namespace ciorch::git
