#include <fmt/format.h>

#include "command_list.hpp"

namespace ciorch::cli {
namespace {

constexpr std::string_view introduction = R"(.SH NAME
ciorch \- run GitHub Actions workflows on your own machines
.SH SYNOPSIS
.B ciorch
.I COMMAND
.RI [ OPTION ]...
.SH DESCRIPTION
ciorch expands the matrices of a workflow into a graph of jobs,
runs each cell in a sandbox or container of its own,
and keeps the results, logs, caches and artifacts.
It does so from the command line, or as a server with a fleet of agents.
.PP
Every command takes
.BR \-\-help .
.B ciorch \-\-version
names the commit that it was built from.
.SH COMMANDS
)";

constexpr std::string_view closing = R"(.SH EXIT STATUS
.TP
.B 0
Success, or nothing was triggered.
.TP
.B 1
A job failed, timed out or was cancelled; lint found an error; compare found a regression.
.TP
.B 2
Bad usage, or an invalid workflow.
.TP
.B 3
Nothing failed, but a job had nowhere to run, or all cells were left out.
.TP
.B 130
Interrupted.
.SH FILES
.TP
.IR /etc/ciorch/config.yml ", " ~/.config/ciorch/config.yml
The machine's settings.
.TP
.I .ciorch/config.yml
The repository's settings, which may narrow and never grant.
.TP
.I ~/.local/state/ciorch
History and artifacts, and all of a server's state.
.TP
.I ~/.cache/ciorch
Caches, fetched actions, environments and workspaces.
.PP
.B XDG_STATE_HOME
and
.B XDG_CACHE_HOME
move these, and
.B CIORCH_HOME
puts both in one folder.
.SH SEE ALSO
The manual, which starts at
.I README.md
in
.I /usr/share/doc/ciorch
or
.IR /usr/local/share/doc/ciorch .
)";

std::string roff_text(std::string_view text) {
    return replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string in_font(char font, std::string_view text) {
    return fmt::format("\\f{}{}\\fR", font, roff_text(text));
}

std::string spelling_of(const Argument& argument) {
    const Strings names = map_items(argument.names, [](const std::string& name) { return in_font('B', name); });
    if (argument.form.empty()) return join(names, ", ");
    return (names.empty() ? "" : join(names, ", ") + " ") + in_font('I', argument.form);
}

std::string entry_of(const Argument& argument) {
    std::string text = fmt::format(".TP\n{}\n\\&{}.\n", spelling_of(argument), roff_text(argument.help));
    if (!argument.default_value.empty()) text += fmt::format("By default {}.\n", roff_text(argument.default_value));
    if (!argument.variable.empty()) text += fmt::format("Also {}.\n", in_font('B', argument.variable));
    if (argument.repeats && !argument.names.empty()) text += "May be repeated.\n";
    return text;
}

std::string synopsis_of(const Command& command) {
    std::string text = in_font('B', command.path);
    if (!command.commands.empty()) text += command.needs_command ? " \\fICOMMAND\\fR" : " [\\fICOMMAND\\fR]";
    for (const Argument& each : command.positionals) {
        text += each.is_required ? " " + spelling_of(each) : " [" + spelling_of(each) + "]";
        if (each.repeats) text += "...";
    }
    for (const Argument& each : command.options) {
        if (each.is_required) text += " " + spelling_of(each);
    }
    return text;
}

}  // namespace

std::string manual_page(const CommandList& commands, std::string_view version) {
    std::string page = fmt::format(".TH CIORCH 1 \"\" \"{}\" \"User Commands\"\n{}", version, introduction);
    for (const Command& command : commands) {
        if (&command == &commands.front()) continue;
        page += fmt::format(".SS {}\n{}\n.PP\n{}.\n", command.path, synopsis_of(command), roff_text(command.help));
        for (const Argument& each : command.positionals) page += entry_of(each);
        for (const Argument& each : command.options) {
            if (!contains(each.names, "--help")) page += entry_of(each);
        }
    }
    return page.append(closing);
}

}  // namespace ciorch::cli
