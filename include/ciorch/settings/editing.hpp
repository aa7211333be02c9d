#pragma once

#include "ciorch/base/text.hpp"

namespace ciorch::settings {

/// The text of a settings file with further `skip-platforms`, and with its other keys and its comments as they are.
/// Throws Error, saying what to add by hand, for a file that is written in a way that it cannot extend.
std::string with_skipped_platforms(const std::string& text, const Strings& globs);

}  // namespace ciorch::settings
