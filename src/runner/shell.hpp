#pragma once

#include <string>
#include <string_view>

#include "ciorch/base/text.hpp"

namespace ciorch::runner {

struct ScriptCommand {
    Strings argv;
    std::string file;
};

/// Writes `script` to a file that starts with `stem`, and says how `shell` runs it. No `shell` is bash, or sh where
/// `search_path` has no bash. Throws Error.
ScriptCommand write_script(std::string_view shell, std::string script, const std::string& stem,
                           std::string_view search_path);

}  // namespace ciorch::runner
