#include "build_objects.hpp"

#include <ranges>

namespace ciorch::agent {
namespace {

auto entries_below(const os::TreeVersion& files, const std::string& folder) {
    return std::ranges::subrange(files.lower_bound(folder + '/'),
                                 files.lower_bound(folder + static_cast<char>('/' + 1)));
}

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
    for (const auto& [path, version] : entries_below(files, folder)) {
        if (path.ends_with("/build.ninja") || path.ends_with("/CMakeCache.txt"))
            found.push_back(Path(path).parent_path());
    }
    return found;
}

os::TreeVersion find_objects(const os::TreeVersion& before, const os::TreeVersion& after, const Path& folder,
                             const Strings& build_folders) {
    os::TreeVersion objects;
    for (const auto& [path, version] : entries_below(after, folder)) {
        const auto earlier = before.find(path);
        if (version.is_folder() ||
            (earlier != before.end() && earlier->second.status.modified == version.status.modified))
            continue;
        if (!is_object(path)) {
            if (earlier != before.end() && may_be_compiled(path.substr(folder.native().size()))) return {};
        } else if (std::ranges::any_of(build_folders, [&](const auto& each) { return os::is_within(path, each); })) {
            for (Path each = path; each == path || !before.contains(each.native()); each = each.parent_path())
                objects[each] = after.at(each);
        }
    }
    return objects;
}

}  // namespace ciorch::agent
