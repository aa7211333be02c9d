#pragma once

namespace ciorch::environment {

/// The texts of base_setup.sh and base_tool.sh.
extern const char* const base_setup_script;
extern const char* const base_tool_script;

}  // namespace ciorch::environment
