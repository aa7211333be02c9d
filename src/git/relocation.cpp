#include "ciorch/git/relocation.hpp"

#include "ciorch/base/json_codec.hpp"

namespace ciorch::git {

std::string Relocation::of(const std::string& path) const {
    return !path.empty() && os::is_within(path, from) ? (to / Path(path).lexically_relative(from)).native() : path;
}

void Relocation::apply_to_snapshots(const Path& parent) const {
    for (const Path& shared : os::list_folder(parent)) {
        for (const Path& folder : os::list_folder(shared)) {
            const auto described = json::parse(os::read_file(Snapshot::manifest(folder)).value_or(""));
            if (!described) continue;
            auto snapshot = json::decode<Snapshot>(*described);
            snapshot.folder = of(snapshot.folder);
            for (auto& objects : snapshot.object_folders) objects = of(objects);
            for (auto& [path, inner] : snapshot.submodules) inner = of(inner);
            os::write_file(Snapshot::manifest(folder), json::write(snapshot));
            os::write_file(folder / "objects/info/alternates", join(snapshot.object_folders, "\n") + "\n");

            const Path link = folder / "lfs/objects";
            if (!os::is_symlink(link)) continue;
            const Path target = of(os::read_symlink(link));
            std::filesystem::remove(link);
            os::create_directory_symlink(target, link);
        }
    }
}

}  // namespace ciorch::git
