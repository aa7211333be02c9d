#pragma once

#include <string>
#include <string_view>

#include "ciorch/base/text.hpp"

namespace ciorch::runner {

struct ScriptCommand {
    Strings argv;
    std::string file;
    std::string content;
    /// As in os::Command.
    std::string raw_arguments;
};

/// Says how `shell` runs `script`, from a file whose path starts with `stem`. No `shell` is bash, or sh where
/// `search_path` has no bash; on Windows it is pwsh, or else powershell. Throws Error.
ScriptCommand prepare_script(std::string_view shell, std::string script, const std::string& stem,
                             std::string_view search_path);

/// Whether it has a POSIX shell read the profiles and then the script, as `bash -el {0}` does.
bool is_login_shell(const ScriptCommand& command);

}  // namespace ciorch::runner
