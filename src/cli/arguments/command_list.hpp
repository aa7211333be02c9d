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

struct Command {
    /// Such as "ciorch repo add".
    std::string path;
    std::string help;
    std::vector<Argument> options;
    std::vector<Argument> positionals;
    /// The name and the help of each command directly below it.
    std::vector<std::pair<std::string, std::string>> commands;
    bool needs_command = false;
};

/// Each comes before those below it, so the first is the program itself.
using CommandList = std::vector<Command>;

/// As roff, for section 1.
std::string manual_page(const CommandList& commands, std::string_view version);

std::string bash_completions(const CommandList& commands);
std::string fish_completions(const CommandList& commands);
std::string zsh_completions(const CommandList& commands);

}  // namespace ciorch::cli
