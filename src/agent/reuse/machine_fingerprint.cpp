#include "machine_fingerprint.hpp"

#include <set>

#include "ciorch/os/platform.hpp"

#include "job_inputs.hpp"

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

/// Whether it is the folder through which pyenv, asdf or mise starts the programs of the chosen version.
bool holds_shims(const Path& folder) {
    return folder.filename() == "shims" && (os::exists(folder / "../versions") || os::exists(folder / "../installs"));
}

/// The shims themselves tell nothing, since pyenv writes some anew whenever a shell starts.
void add_shim_targets(Places& places, const Path& folder, const Path& home) {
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
        holds_shims(folder) ? add_shim_targets(places, folder, home) : add_programs(places, folder);
    }
    if (const Path data = value_of(variables, "APPDATA"); data.is_absolute()) {
        for (const Path& each : os::list_folder(data / "Python")) places.push_back(each / "site-packages");
    }
    std::set<std::string> states{os::host_name(), value_of(variables, "PATH"), value_of(variables, "LD_LIBRARY_PATH")};
    for (const Path& place : places) {
        if (os::exists(place)) states.insert(fmt::format("{} {}", place.native(), os::modified_at(place)));
    }
    return digest_of(states);
}

}  // namespace ciorch::agent
