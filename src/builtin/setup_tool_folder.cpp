#include "setup_tool_folder.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace ciorch::builtin {
namespace {

/// Links go through this one, so a folder that a workflow has cached works with the environment of a later run.
Path environment_link_of(const Path& folder) {
    return folder.native() + ".conda";
}

}  // namespace

ToolFolder ToolFolder::claim(const Invocation& call, const Path& environment, std::string_view tool,
                             const std::string& version, std::string_view variant) {
    const Path entry = Path(tool) / version / boost::algorithm::to_lower_copy(call.layout.architecture).append(variant);
    const Path record = call.layout.folder / "_tool-folders" / entry;
    if (const auto earlier = os::read_file(record); earlier && os::is_folder(*earlier)) return {*earlier};

    // It gets no mark of being complete, so neither the real action nor a later job takes it.
    Path path = call.layout.tool_cache / entry;
    std::error_code refused;
    if (call.layout.isolation == protocol::Isolation::host || !std::filesystem::create_directories(path, refused)) {
        path = call.layout.folder / "_own-tools" / entry;
        os::make_folders(path);
    }
    os::remove_tree(environment_link_of(path));
    os::create_directory_symlink(environment, environment_link_of(path));
    os::make_folders(record.parent_path());
    os::write_file(record, path.native());
    return {path, true};
}

void ToolFolder::link(const Path& name) const {
    const Path target = environment_link_of(path) / name;
    const Path place = path / name;
    if (!os::exists(target)) return;
    os::make_folders(place.parent_path());
    os::remove_tree(place);
    os::create_symlink(target.lexically_relative(place.parent_path()), place);
}

void ToolFolder::link_libraries() const {
    for (const auto& name : os::list_names(environment_link_of(path) / "lib")) {
        if (name.contains(".so") && !os::exists(path / "lib" / name)) link(Path("lib") / name);
    }
}

}  // namespace ciorch::builtin
