#include "ciorch/environment/tool_cache.hpp"

#include "ciorch/base/hash.hpp"

namespace ciorch::environment {
namespace {

constexpr std::string_view complete_mark = ".complete";

Path tool_caches(const Folders& folders) {
    return folders.environments / "tool-caches";
}

Path entries_folder(const Path& layer) {
    return layer / Path(base_tool_cache).relative_path();
}

}  // namespace

ToolCache::ToolCache(const Folders& folders, const Base& base, const protocol::Assignment& assignment) {
    const expr::Value& github = assignment.contexts["github"];
    const Strings key{base.name, base.distribution, github["server_url"].string(), github["repository"].string()};
    folder_ = tool_caches(folders) / sha256_hex(join(key, "\n")).substr(0, 16);
}

os::Fd ToolCache::hold() const {
    while (true) {
        os::FileLock guard = os::lock_folder(folder_, os::LockMode::shared);
        os::touch(folder_);
        if (os::is_same_file(guard.get(), folder_)) return guard;
    }
}

void ToolCache::add(const Path& entry, const Path& files) const {
    if (entry != entry.lexically_normal() || std::distance(entry.begin(), entry.end()) != 3 || entry.is_absolute() ||
        *entry.begin() == ".." || !entry.has_filename())
        throw Error("'{}' is not an entry of a tool cache", printable(entry.native()));
    const Path place = entries_folder(folder_) / entry;
    os::make_folders(place.parent_path());
    if (os::rename_to_new(files, place) || os::is_folder(place))
        os::append_to_file(place.native() + std::string(complete_mark), "");
}

std::vector<Path> ToolCache::entries_in(const Path& folder) {
    std::vector<Path> entries;
    for (const Path& tool : os::list_folder(folder)) {
        for (const Path& version : os::list_folder(tool)) {
            for (const Path& mark : os::list_folder(version)) {
                if (mark.extension() == complete_mark && os::is_folder(version / mark.stem()))
                    entries.push_back((version / mark.stem()).lexically_relative(folder));
            }
        }
    }
    return entries;
}

void ToolCache::remove_idle(const Folders& folders, Timestamp since) {
    for (const Path& cache : os::list_folder(tool_caches(folders))) {
        const os::FileLock unused = os::try_lock(cache, os::LockMode::exclusive);
        if (!unused || os::modified_at(cache) > since) continue;
        for (const Path& entry : entries_in(entries_folder(cache)))
            os::remove_tree((entries_folder(cache) / entry).native() + std::string(complete_mark));
        os::remove_tree(cache);
    }
}

}  // namespace ciorch::environment
