#include "workflow_files.hpp"

#include <map>

#include "ciorch/plan/event_contexts.hpp"

namespace ciorch::cli {
namespace {

void add_yaml_files(const Path& folder, std::map<Path, Path>& by_name) {
    for (const Path& file : os::list_folder(folder)) {
        const bool is_yaml = file.extension() == ".yml" || file.extension() == ".yaml";
        // Editors and macOS leave hidden companions, such as .#ci.yml and ._ci.yml.
        const bool is_companion =
            file.filename().native().starts_with(".#") || file.filename().native().starts_with("._");
        if (is_yaml && !is_companion && !os::is_folder(file)) by_name[file.filename()] = file;
    }
}

/// A bare name that is no file here may be that of one in the `folders`, of which the last wins.
Path find_named(const std::string& name, const std::vector<Path>& folders) {
    Path found = name;
    if (name.empty() || name.contains('/') || os::exists(name)) return found;
    for (const Path& folder : folders) {
        if (os::exists(folder / name)) found = folder / name;
    }
    return found;
}

}  // namespace

Path repository_root(const Path& folder) {
    for (Path each = folder; each.has_relative_path(); each = each.parent_path()) {
        if (os::exists(each / ".git")) return each;
    }
    return folder;
}

std::vector<Path> find_workflow_files(const Strings& named, const Path& root) {
    std::vector<Path> files;
    const auto add_folders = [&](const std::vector<Path>& folders) {
        std::map<Path, Path> by_name;
        for (const Path& folder : folders) add_yaml_files(folder, by_name);
        if (by_name.empty())
            throw Error("there is no workflow file in {}; name one", join({folders.begin(), folders.end()}, " or "));
        for (auto& [name, file] : by_name) files.push_back(std::move(file));
    };
    const Path base = root.lexically_proximate(os::current_path());
    std::vector<Path> usual;
    for (const auto& folder : plan::workflow_folders()) usual.push_back((base / folder).lexically_normal());
    if (named.empty()) add_folders(usual);
    for (const auto& name : named) {
        if (os::is_folder(name)) {
            add_folders({name});
        } else {
            files.push_back(find_named(name, usual));
        }
    }
    return files;
}

Result<std::string> read_workflow_file(const Path& file) {
    return os::read_file(file, workflow::largest_file + 1);
}

workflow::LoadedWorkflow load_workflow_file(const Path& file, std::string name, const Path& root) {
    return workflow::load_workflow(std::move(name), value_or_throw(read_workflow_file(file)),
                                   [&](const std::string& path) { return read_workflow_file(root / path); });
}

LoadedFiles load_workflow_files(const Strings& named, const Path& root) {
    return map_items(find_workflow_files(named, root),
                     [&](const Path& file) { return load_workflow_file(file, file, root); });
}

}  // namespace ciorch::cli
