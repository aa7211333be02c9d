#pragma once

// What a built-in action says, as workflow commands.

#include <string_view>

namespace ciorch::builtin {

void info(std::string_view text);
void warn(std::string_view text);
void report_error(std::string_view text);
void set_output(std::string_view name, std::string_view value);
void save_state(std::string_view name, std::string_view value);

}  // namespace ciorch::builtin
