#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ciorch/base/error.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::expr {

enum class JsonStyle : std::uint8_t {
    compact,
    indented,
    /// As `toJSON` writes it: indented, with numbers as expressions print them, NaN and Infinity included.
    expression,
};

Result<Value> parse_json(std::string_view text);
/// Bytes that are not UTF-8 become U+FFFD. Outside the `expression` style, NaN and Infinity become strings.
std::string to_json(const Value& value, JsonStyle style = JsonStyle::compact);

}  // namespace ciorch::expr
