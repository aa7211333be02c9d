#pragma once

// The definitions of the command line as plain data, and what is written from them.

#include "ciorch/base/text.hpp"

namespace ciorch::cli {

/// An option, or a positional argument.
struct Argument {
    /// With their dashes. A positional one has none.
    Strings names;
    /// What stands for its value, such as `FILE` or `text|json`. Empty for a flag.
    std::string form;
    std::string help;
    /// The environment variable that stands in for it.
    std::string variable;
    std::string default_value;
    bool is_required = false;
    bool repeats = false;

    bool takes_folder() const { return form == "DIR"; }
    bool takes_file() const { return contains({"FILE", "PATH", "PROGRAM"}, form); }
    /// The values that a form such as `text|json` lists.
    Strings choices() const {
        const bool is_list =
            form.contains('|') && form.find_first_not_of("abcdefghijklmnopqrstuvwxyz|") == std::string::npos;
        return is_list ? split(form, '|') : Strings();
    }
};

struct CommandTree {
    /// Such as "ciorch repo add".
    std::string path;
    std::string help;
    std::vector<Argument> options;
    std::vector<Argument> positionals;
    std::vector<CommandTree> commands;
    bool needs_command = false;

    std::string name() const { return path.substr(path.rfind(' ') + 1); }
    /// Adds itself and all below it, each before its own commands.
    void list_in(std::vector<const CommandTree*>& all) const {
        all.push_back(this);
        for (const CommandTree& command : commands) command.list_in(all);
    }
    std::vector<const CommandTree*> all() const {
        std::vector<const CommandTree*> found;
        list_in(found);
        return found;
    }
};

/// As roff, for section 1.
std::string manual_page(const CommandTree& root, std::string_view version);

std::string bash_completions(const CommandTree& root);
std::string fish_completions(const CommandTree& root);
std::string zsh_completions(const CommandTree& root);

}  // namespace ciorch::cli
