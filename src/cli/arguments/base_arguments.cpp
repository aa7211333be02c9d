#include "../commands/base.hpp"
#include "arguments.hpp"

namespace ciorch::cli {

std::shared_ptr<void> add_base_commands(CLI::App& app, Chosen& chosen) {
    auto options = std::make_shared<BaseOptions>();
    CLI::App& base =
        *app.add_subcommand("base", "Manage the systems that jobs for ubuntu-* run in")->require_subcommand(1);

    CLI::App& list = add_command(base, chosen, "list", "List the bases", list_bases, *options);
    list.add_flag("--json", options->json, "Print JSON");
    add_settings(list, options->settings, {"bases"});

    CLI::App& build = add_command(base, chosen, "build", "Build a base, or build it again", build_bases, *options);
    build.add_option("BASE", options->names,
                     "ubuntu-VERSION, local, a tarball or an image; by default what ubuntu-latest gets");
    add_settings(build, options->settings, {"base", "bases", "ubuntu-mirror", "ubuntu-keyring", "engine"});

    CLI::App& remove = add_command(base, chosen, "remove", "Remove bases that no job is using", remove_bases, *options);
    remove.add_option("BASE", options->names, "As 'ciorch base list' names it");
    remove.add_flag("--all", options->all, "Remove all of them");
    add_settings(remove, options->settings, {"bases"});
    return options;
}

}  // namespace ciorch::cli
