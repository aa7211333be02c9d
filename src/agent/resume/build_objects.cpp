#include "build_objects.hpp"

#include <algorithm>
#include <set>

namespace ciorch::agent {
namespace {

bool is_object(const Path& file) {
    // Compiling Fortran also leaves modules, which make does not notice to be missing.
    if (fold_case(file.stem().extension().native()).starts_with(".F")) return false;
    return contains({".o", ".gch", ".pch", ".gcno", ".dwo"}, file.extension().native()) ||
           file.native().ends_with(".o.d") || file.native().ends_with("ch.d") ||
           contains({".ninja_log", ".ninja_deps"}, file.filename().native());
}

/// The path starts at the job's folder, where the runner's own files start with `_`.
bool may_be_compiled(std::string_view path) {
    return (!path.starts_with("/_") || path.starts_with("/_temp/")) && !path.contains("/CMakeFiles/") &&
           !path.contains("/.git/");
}

}  // namespace

bool is_source(const Path& file) {
    return contains_ignoring_case(
        {".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".ipp", ".tpp"},
        file.extension().native());
}

Strings find_build_folders(const os::TreeVersion& files, const Path& folder) {
    Strings found;
    for (const os::FileVersion& each : files.below(folder)) {
        if (each.path.ends_with("/build.ninja") || each.path.ends_with("/CMakeCache.txt"))
            found.push_back(Path(each.path).parent_path());
    }
    return found;
}

os::TreeVersion find_objects(const os::TreeVersion& before, const os::TreeVersion& after, const Path& folder,
                             const Strings& build_folders) {
    std::set<const os::FileVersion*> objects;
    for (const os::FileVersion& version : after.below(folder)) {
        const std::string_view path = version.path;
        const os::FileVersion* earlier = before.find(path);
        if (version.is_folder() || (earlier != nullptr && earlier->status.modified == version.status.modified))
            continue;
        if (!is_object(path)) {
            if (earlier != nullptr && may_be_compiled(path.substr(folder.native().size()))) return {};
        } else if (std::ranges::any_of(build_folders, [&](const auto& each) { return os::is_within(path, each); })) {
            objects.insert(&version);
            for (Path each = Path(path).parent_path(); before.find(each.native()) == nullptr; each = each.parent_path())
                objects.insert(after.find(each.native()));
        }
    }
    return {map_items(objects, [](const os::FileVersion* each) { return *each; }), after.storage};
}

}  // namespace ciorch::agent
