#pragma once

namespace ciorch::environment {

/// The texts of the files of these names.
extern const char* const base_setup_script;
extern const char* const base_tool_script;
extern const char* const base_systemctl_script;

}  // namespace ciorch::environment
