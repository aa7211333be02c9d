#pragma once

// What the definitions of the command line share.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "../commands.hpp"

namespace ciorch::cli {

/// Runs the command that `arguments` name, and returns its exit code. Throws Error.
int run_command_line(Strings arguments, const std::string& version);

/// The command that the arguments have chosen.
using Chosen = std::function<int()>;

/// `options` must live until it has run.
template <class Options>
CLI::App& add_command(CLI::App& parent, Chosen& chosen, const std::string& name, const std::string& help,
                      int (*function)(const Options&), const Options& options) {
    return *parent.add_subcommand(name, help)->callback([&chosen, function, &options] {
        if (!chosen) chosen = [function, &options] { return function(options); };  // an inner command comes first
    });
}

/// An option that takes one value and may be repeated.
CLI::Option* add_list(CLI::App& command, const std::string& name, Strings& values, const std::string& form,
                      const std::string& help);
template <class Number>
CLI::Option* add_days(CLI::App& command, const std::string& name, Number& days, const std::string& help) {
    return command.add_option(name, days, help)->check(CLI::NonNegativeNumber.description(""))->type_name("DAYS");
}
void add_run(CLI::App& command, std::string& run);

/// Gives a command the flags and variables of the named settings, such as {"base", "bases"}. By the time that it runs,
/// `values` has the defaults, the machine's files, the variables and the flags.
void add_settings(CLI::App& command, settings::Values& values, const Strings& names);
/// Only notes what is given, for a command that has further files to read.
void add_setting_flags(CLI::App& command, GivenSettings& given, const Strings& names, const std::string& group = {});
/// The options that say how jobs use this machine.
constexpr const char* machine_group = "This machine";
/// Whether the command line itself, and no variable, has an option of that group.
bool has_option_of(const CLI::App& command, const std::string& group, const Strings& arguments);
/// Returns `--server`.
CLI::Option* add_server(CLI::App& command, ServerOptions& server);

/// `export`, `compare` and `baseline`. Their options live as long as the result.
std::shared_ptr<void> add_result_commands(CLI::App& app, Chosen& chosen);
/// `serve`, `agent` and those for administration. Their options live as long as the result.
std::shared_ptr<void> add_fleet_commands(CLI::App& app, Chosen& chosen, const Strings& arguments);
/// `base`. Its options live as long as the result.
std::shared_ptr<void> add_base_commands(CLI::App& app, Chosen& chosen);
/// `manual` and `completions`.
void add_help_commands(CLI::App& app, Chosen& chosen);

}  // namespace ciorch::cli
