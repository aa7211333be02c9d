#pragma once

// What the definitions of the command line share.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "../commands.hpp"

namespace ciorch::cli {

/// Runs the command that `arguments` name, and returns its exit code. Throws Error.
int run_command_line(Strings arguments, const std::string& version);

/// The commands, while they are defined and parsed. Each is named by its path, such as "repo add", and comes after its
/// parent.
struct CommandLine {
    Strings arguments;
    CLI::App app{"Runs GitHub Actions workflows on your own machines.", "ciorch"};
    /// The command that the arguments have chosen.
    std::function<int()> chosen;

    /// With no `action`, it only holds further commands.
    CLI::App& add(std::string_view path, const std::string& help, std::function<int()> action = {});

    /// For a function of commands.hpp. Returns the command and its options, which live as long as that.
    template <class Code, class Options>
    std::pair<CLI::App&, Options&> add(std::string_view path, const std::string& help, Code (*function)(const Options&),
                                       const std::shared_ptr<Options>& options = std::make_shared<Options>()) {
        const auto action = [function, options] {
            if constexpr (std::is_void_v<Code>) {
                function(*options);
                return exit_code::success;
            } else {
                return function(*options);
            }
        };
        return {add(path, help, action), *options};
    }

    /// Whether the arguments themselves, and no variable, have an option of that group.
    bool has_option_of(const CLI::App& command, const std::string& group) const;
};

/// An option that takes one value, for which `form` stands in the help.
template <class Value>
CLI::Option* add_value(CLI::App& command, const std::string& name, Value& value, const std::string& form,
                       const std::string& help) {
    return command.add_option(name, value, help)->type_name(form);
}
/// The same, and it may be repeated.
CLI::Option* add_list(CLI::App& command, const std::string& name, Strings& values, const std::string& form,
                      const std::string& help);
/// `--secret`, `--secret-file` and `--env`.
void add_given_values(CLI::App& command, Execution& execution);
void add_run(CLI::App& command, std::string& run);

/// Gives a command the flags and variables of the named settings, such as {"base", "bases"}. By the time that it runs,
/// `values` has the defaults, the machine's files, the variables and the flags.
void add_settings(CLI::App& command, settings::Values& values, const Strings& names);
/// Only notes what is given, for a command that has further files to read.
void add_setting_flags(CLI::App& command, GivenSettings& given, const Strings& names, const std::string& group = {});
/// The options that say how jobs use this machine.
constexpr const char* machine_group = "This machine";
/// Returns `--server`.
CLI::Option* add_server(CLI::App& command, ServerOptions& server);

/// `export`, `compare`, `baseline`, `why`, `tests`, `bisect` and `usage`.
void add_result_commands(CommandLine& line);
/// `serve`, `agent` and those for administration.
void add_fleet_commands(CommandLine& line);
void add_admin_commands(CommandLine& line);
void add_base_commands(CommandLine& line);
/// `manual` and `completions`.
void add_help_commands(CommandLine& line);

}  // namespace ciorch::cli
