#pragma once

// A Command in the form that CreateProcess takes. All of it throws Error.

#include "ciorch/os/process.hpp"

namespace ciorch::os {

struct CommandLine {
    Path program;
    std::string text;
};

/// Finds the program. A batch file is given to cmd.exe.
CommandLine command_line_of(const Command& command);
std::wstring environment_block(const StringMap& variables);

}  // namespace ciorch::os
