#include "machine_fingerprint.hpp"

#include <set>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::agent {
namespace {

using Places = std::vector<Path>;

/// A folder of programs, and the folders of the packages that belong to them.
void add_programs(Places& places, const Path& folder) {
    // On Windows, Python is at the top of its environment.
    places.insert(places.end(), {folder, folder / "../conda-meta", folder / "conda-meta", folder / "Lib/site-packages",
                                 folder / "../Lib/site-packages"});
    for (const Path& each : os::list_folder(folder / "../lib")) {
        if (each.filename().native().starts_with("python"))
            places.insert(places.end(), {each / "site-packages", each / "dist-packages"});
    }
}

/// What the shims of pyenv, asdf or mise lead to. Their folder's own time tells nothing, since pyenv makes a hidden
/// lock file there whenever a shell starts.
void add_shims(Places& places, const Path& folder, const Path& home) {
    for (const Path& shim : os::list_folder(folder)) {
        if (!shim.filename().native().starts_with('.')) places.push_back(shim);
    }
    places.insert(places.end(), {folder / "../version", home / ".tool-versions", home / ".config/mise/config.toml"});
    for (const Path& version : os::list_folder(folder / "../versions")) add_programs(places, version / "bin");
    for (const Path& tool : os::list_folder(folder / "../installs")) {
        for (const Path& version : os::list_folder(tool)) add_programs(places, version / "bin");
    }
}

}  // namespace

std::string machine_fingerprint(const StringMap& variables) {
    Places places{"/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages",
                  "/var/lib/pacman/local"};
    const std::string home = value_of(variables, "HOME");
    Strings folders = os::split_path(value_of(variables, "PATH"));
    folders.push_back(home + "/.local/bin");
    for (const Path folder : folders) {
        if (!folder.is_absolute()) continue;
        folder.filename() == "shims" ? add_shims(places, folder, home) : add_programs(places, folder);
    }
    if (const Path data = value_of(variables, "APPDATA"); data.is_absolute()) {
        for (const Path& each : os::list_folder(data / "Python")) places.push_back(each / "site-packages");
    }
    std::set<std::string> states{os::host_name(), value_of(variables, "PATH"), value_of(variables, "LD_LIBRARY_PATH")};
    for (const Path& place : places) {
        if (os::exists(place)) states.insert(fmt::format("{} {}", place.native(), os::modified_at(place)));
    }
    return sha256_hex(json::dump(states)).substr(0, 32);
}

}  // namespace ciorch::agent
