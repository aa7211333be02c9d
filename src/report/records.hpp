// Splits delimited text into fields.
#pragma once

#include "ciorch/base/error.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::report {

/// Removes the first record from `text`, whose lines end in LF, and returns its fields trimmed. Quotes are those of RFC
/// 4180, and mean nothing in the middle of a field.
Result<Strings> take_record(std::string_view& text, char separator);

}  // namespace ciorch::report
