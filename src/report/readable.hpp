// Reports come from any tool and editor, and what is read from them ends up in JSON.
#pragma once

#include <string>
#include <string_view>

namespace ciorch::report {

/// Bytes that are not UTF-8 are taken for Windows-1252, which includes Latin-1.
std::string as_utf8(std::string_view text);

/// Also removes no-break spaces and byte order marks.
std::string_view trim_blanks(std::string_view text);

/// Equal for names that differ only in case and blanks.
std::string loose_name(std::string_view name);

}  // namespace ciorch::report
