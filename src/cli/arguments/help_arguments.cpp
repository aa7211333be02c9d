// The commands that describe the command line.

#include "../terminal/terminal.hpp"
#include "arguments.hpp"
#include "command_tree.hpp"

namespace ciorch::cli {
namespace {

Argument argument_of(const CLI::Option& option) {
    Argument argument{.help = option.get_description(),
                      .variable = option.get_envname(),
                      .default_value = option.get_default_str(),
                      .is_required = option.get_required(),
                      .repeats = option.get_expected_max() > 1};
    for (const std::string& name : option.get_snames()) argument.names.push_back("-" + name);
    for (const std::string& name : option.get_lnames()) argument.names.push_back("--" + name);
    if (option.get_items_expected_max() > 0)
        argument.form = argument.names.empty() ? option.get_name(true) : option.get_type_name();
    return argument;
}

CommandTree tree_of(const CLI::App& app, const std::string& path) {
    CommandTree tree{
        .path = path, .help = app.get_description(), .needs_command = app.get_require_subcommand_min() > 0};
    for (const CLI::Option* option : app.get_options()) {
        const bool is_hidden = option->get_group().empty();
        if (!is_hidden) (option->nonpositional() ? tree.options : tree.positionals).push_back(argument_of(*option));
    }
    for (const CLI::App* command : app.get_subcommands({}))
        tree.commands.push_back(tree_of(*command, path + " " + command->get_name()));
    return tree;
}

}  // namespace

void add_help_commands(CLI::App& app, Chosen& chosen) {
    using Writer = std::function<std::string(const CommandTree&)>;
    const auto add = [&](CLI::App& parent, const std::string& name, const std::string& help, const Writer& write) {
        parent.add_subcommand(name, help)->callback([&app, &chosen, write] {
            chosen = [&app, write] {
                print(write(tree_of(app, app.get_name())));
                return exit_code::success;
            };
        });
    };
    add(app, "manual", "Print the man page, for 'man -l -'",
        [&app](const CommandTree& root) { return manual_page(root, app.version()); });
    CLI::App& shells = *app.add_subcommand("completions", "Print the completions for a shell")->require_subcommand(1);
    add(shells, "bash", "For bash", bash_completions);
    add(shells, "fish", "For fish", fish_completions);
    add(shells, "zsh", "For zsh", zsh_completions);
}

}  // namespace ciorch::cli
