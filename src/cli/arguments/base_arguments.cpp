#include "arguments.hpp"

namespace ciorch::cli {

void add_base_commands(CommandLine& line) {
    line.add("base", "Manage the systems that jobs for ubuntu-* run in");

    auto [list, listing] = line.add("base list", "List the bases", list_bases);
    list.add_flag("--json", listing.json, "Print JSON");
    add_settings(list, listing.settings, {"bases"});

    auto [build, building] = line.add("base build", "Build a base, or build it again", build_bases);
    build.add_option("BASE", building.names,
                     "ubuntu-VERSION, local, a tarball or an image; by default what ubuntu-latest gets");
    add_settings(build, building.settings, {"base", "bases", "ubuntu-mirror", "ubuntu-keyring", "engine"});

    auto [remove, removing] = line.add("base remove", "Remove bases that no job is using", remove_bases);
    remove.add_option("BASE", removing.names, "As 'ciorch base list' names it");
    remove.add_flag("--all", removing.all, "Remove all of them");
    add_settings(remove, removing.settings, {"bases"});
}

}  // namespace ciorch::cli
