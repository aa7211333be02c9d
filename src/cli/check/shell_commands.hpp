#pragma once

#include "ciorch/base/text.hpp"

namespace ciorch::cli {

struct ShellCommand {
    /// Its program first, without quotes, assignments and redirections. `sudo` and its like are commands of their own.
    Strings words;
    /// Whether the script may never reach it, or may go on when it fails.
    bool is_optional = false;
};

/// The simple commands of a POSIX script, as far as they can be told without running it. The shell's own commands and
/// the script's functions are left out.
std::vector<ShellCommand> list_commands(std::string_view script);

}  // namespace ciorch::cli
