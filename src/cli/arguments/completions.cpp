#include <algorithm>

#include <fmt/format.h>

#include "command_list.hpp"

namespace ciorch::cli {
namespace {

constexpr std::string_view bash_frame = R"sh(# Completions for bash, from `ciorch completions bash`.
_ciorch() {
    local command=ciorch word current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case "$command $word" in
            @PATHS@) command+=" $word" ;;
        esac
    done
    # bash splits --option=value into three words.
    if [[ $current == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD-2]}
    fi

    local options='' words='' files=''
    case $command in
@COMMANDS@    esac
    [[ $current != -* ]] || words=$options files=''
    mapfile -t COMPREPLY < <(compgen ${files:+"$files"} -W "$words" -- "$current")
    [[ -z $files ]] || compopt -o filenames 2> /dev/null
    return 0
}
complete -F _ciorch ciorch
)sh";

constexpr std::string_view fish_frame = R"sh(# Completions for fish, from `ciorch completions fish`.
function __ciorch_is_at
    set -l path ciorch
    for word in (commandline -opc)[2..]
        contains -- "$path $word" @PATHS@; and set path "$path $word"
    end
    test "$path" = "$argv"
end
complete -c ciorch -f
)sh";

std::string quoted_paths(const CommandList& commands, std::string_view separator) {
    return join(map_items(commands, [](const Command& command) { return "'" + command.path + "'"; }), separator);
}

/// The option of bash's compgen.
std::string bash_files_for(const Argument& argument) {
    if (argument.takes_folder()) return "-d";
    return argument.takes_file() ? "-f" : "";
}

std::string bash_case_of(const Command& command) {
    Strings options;
    std::string values;
    for (const Argument& option : command.options) {
        append(options, option.names);
        if (!option.form.empty())
            values += fmt::format("                {}) words='{}' files='{}' ;;\n", join(option.names, " | "),
                                  join(option.choices(), " "), bash_files_for(option));
    }
    const Strings words = map_items(command.commands, [](const auto& inner) { return inner.first; });
    std::string files;
    for (const Argument& each : command.positionals) files = std::max(files, bash_files_for(each));
    std::string text = fmt::format("        '{}')\n            options='{}' words='{}' files='{}'\n", command.path,
                                   join(options, " "), join(words, " "), files);
    if (!values.empty()) text += fmt::format("            case $previous in\n{}            esac\n", values);
    return text + "            ;;\n";
}

std::string fish_quoted(std::string_view text) {
    return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_values_of(const Argument& argument) {
    if (argument.takes_file()) return " -F";
    if (argument.takes_folder()) return " -a '(__fish_complete_directories)'";
    return argument.choices().empty() ? "" : " -a " + fish_quoted(join(argument.choices(), " "));
}

/// For the specifications of zsh's _arguments.
std::string zsh_escaped(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        if (std::string_view("\\[]:$`").contains(c)) escaped += '\\';
        escaped += c;
    }
    return escaped;
}

std::string zsh_value_of(const Argument& argument) {
    std::string action = " ";
    if (argument.takes_file()) action = "_files";
    if (argument.takes_folder()) action = "_files -/";
    if (!argument.choices().empty()) action = "(" + join(argument.choices(), " ") + ")";
    return fmt::format(":{}:{}", zsh_escaped(argument.form), action);
}

Strings zsh_specifications_of(const Command& command) {
    Strings all;
    for (const Argument& option : command.options) {
        for (const std::string& name : option.names) {
            const bool takes_equals = !option.form.empty() && name.starts_with("--");
            all.push_back(fmt::format("{}{}{}[{}]{}", option.repeats ? "*" : "", name, takes_equals ? "=" : "",
                                      zsh_escaped(option.help), option.form.empty() ? "" : zsh_value_of(option)));
        }
    }
    for (const Argument& each : command.positionals) all.push_back((each.repeats ? "*" : "") + zsh_value_of(each));
    if (!command.commands.empty()) append(all, {":command:->command", "*::argument:->argument"});
    return all;
}

std::string zsh_function_of(const Command& command) {
    const std::string name = "_" + replace_all(command.path, " ", "_");
    std::string text =
        name + "() {\n    local context state state_descr line\n    local -A opt_args\n    _arguments -S";
    for (const std::string& each : zsh_specifications_of(command)) text += " \\\n        " + shell_quoted(each);
    if (command.commands.empty()) return text + "\n}\n\n";
    text += " && return\n    local -a commands=(\n";
    for (const auto& [inner, help] : command.commands)
        text += "        " + shell_quoted(fmt::format("{}:{}", inner, help)) + "\n";
    return text + fmt::format(R"sh(    )
    case $state in
        command) _describe command commands ;;
        argument) (( $+functions[{0}_$words[1]] )) && {0}_$words[1] ;;
    esac
}}

)sh",
                              name);
}

}  // namespace

std::string bash_completions(const CommandList& commands) {
    std::string cases;
    for (const Command& command : commands) cases += bash_case_of(command);
    return replace_all(replace_all(bash_frame, "@PATHS@", quoted_paths(commands, " | ")), "@COMMANDS@", cases);
}

std::string fish_completions(const CommandList& commands) {
    std::string text = replace_all(fish_frame, "@PATHS@", quoted_paths(commands, " "));
    for (const Command& command : commands) {
        const std::string start = fmt::format("complete -c ciorch -n '__ciorch_is_at {}'", command.path);
        for (const auto& [inner, help] : command.commands)
            text += fmt::format("{} -a {} -d {}\n", start, inner, fish_quoted(help));
        for (const Argument& each : command.positionals) {
            if (!fish_values_of(each).empty()) text += start + fish_values_of(each) + "\n";
        }
        for (const Argument& option : command.options) {
            text += start;
            for (const std::string& name : option.names)
                text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
            if (!option.form.empty()) text += (option.takes_file() ? " -r" : " -x") + fish_values_of(option);
            text += fmt::format(" -d {}\n", fish_quoted(option.help));
        }
    }
    return text;
}

std::string zsh_completions(const CommandList& commands) {
    std::string text = "#compdef ciorch\n# Completions for zsh, from `ciorch completions zsh`.\n\n";
    for (const Command& command : commands) text += zsh_function_of(command);
    return text + R"sh(if [[ $funcstack[1] == _ciorch ]]; then _ciorch "$@"; else compdef _ciorch ciorch; fi)sh" + "\n";
}

}  // namespace ciorch::cli
