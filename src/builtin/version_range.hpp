#pragma once

// Versions as npm and PEP 440 spell them, in conda's words. Both throw Error.

#include <string>
#include <string_view>

namespace ciorch::builtin {

/// Without the parts that are wildcards.
std::string translate_version(std::string_view version);
std::string translate_range(std::string_view range);

}  // namespace ciorch::builtin
