#include "conda_locations.hpp"

#include <algorithm>

#include "ciorch/base/units.hpp"
#include "ciorch/protocol/conda_spec.hpp"

#include "conda_layout.hpp"

namespace ciorch::builtin {
namespace {

/// Each job copies it.
constexpr std::uint64_t largest_local_channel = std::uint64_t{8} << 30U;

std::string expand_variables(std::string_view text, const StringMap& env) {
    std::string result;
    for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
        result += text.substr(0, at);
        text.remove_prefix(at);
        const bool has_braces = text.starts_with("${") && text.contains('}');
        const auto ends_name = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; };
        const std::string_view name =
            has_braces ? text.substr(2, text.find('}') - 2)
                       : std::string_view(text.begin() + 1, std::find_if(text.begin() + 1, text.end(), ends_name));
        if (has_braces && !env.contains(name)) throw Error("a channel names the variable {}, which is not set", name);
        const std::size_t length = name.size() + (has_braces ? 3 : 1);
        result += env.contains(name) ? value_of(env, name) : text.substr(0, length);
        text.remove_prefix(length);
    }
    return result.append(text);
}

std::vector<Path> files_of_channel(const Path& channel) {
    std::vector<Path> files;
    for (const Path& subdir : os::list_folder(channel)) {
        const std::string name = subdir.filename();
        if ((name != "noarch" && !selects_this_system(name.substr(0, name.find('-')))) ||
            !os::exists(subdir / "repodata.json"))
            continue;
        std::ranges::copy_if(os::list_folder(subdir), std::back_inserter(files), [](const Path& file) {
            return file.filename() == "repodata.json" || protocol::is_package_file(file.native());
        });
    }
    if (files.empty()) throw Error("{} is not a conda channel: it has no noarch/repodata.json", channel.string());
    std::uint64_t size = 0;
    for (const Path& file : files) size += os::size_of(file);
    if (size > largest_local_channel)
        throw Error("the channel {} is larger than the limit of {}; name it in this machine's own .condarc",
                    channel.string(), format_size(largest_local_channel));
    return files;
}

Path copy_with_subdir(const Path& file, const Path& folder) {
    Path copy = folder / (file.parent_path() == "/" ? "noarch" : file.parent_path().filename()) / file.filename();
    os::make_folders(copy.parent_path());
    os::copy_content(value_or_throw(os::open_to_read(file)).get(), os::create_file(copy).get(), copy.native());
    return copy;
}

}  // namespace

protocol::CondaSpec with_locations_resolved(const Invocation& call, const protocol::CondaSpec& spec,
                                            const std::vector<Path>& folders) {
    const auto expand = [&](const std::string& location) { return expand_variables(location, call.env); };
    return protocol::change_locations(protocol::change_locations(spec, expand), [&](const std::string& location) {
        const auto path = protocol::local_path_of(location);
        if (!path) return location;
        for (const Path& folder : folders) {
            const Path place =
                path->native().starts_with("~/") ? call.home() / path->native().substr(2) : folder / *path;
            if (os::exists(place)) return "file://" + place.lexically_normal().native();
        }
        throw Error("the job sees no {}, which it names as a conda channel or package", path->string());
    });
}

protocol::CondaSpec with_local_files_copied(const protocol::CondaSpec& spec, const Path& staging) {
    StringMap copies;
    return protocol::change_locations(spec, [&](const std::string& location) {
        const auto path = protocol::local_path_of(location);
        if (!path) return location;
        if (copies.contains(location)) return copies[location];
        Path copy = staging / std::to_string(copies.size());
        if (protocol::is_package_file(location)) {
            copy = copy_with_subdir(*path, copy);
        } else {
            for (const Path& file : files_of_channel(*path)) copy_with_subdir(file, copy);
        }
        return copies[location] = "file://" + copy.native();
    });
}

}  // namespace ciorch::builtin
