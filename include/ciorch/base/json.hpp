#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "ciorch/base/error.hpp"

namespace ciorch {

/// Members stay in the order of their insertion, which for a matrix is that of its axes.
using Json = nlohmann::ordered_json;

}  // namespace ciorch

namespace ciorch::json {

/// It takes comments, and refuses deep nesting.
Result<Json> parse(std::string_view text);
/// Bytes that are not UTF-8 become U+FFFD. It is one line unless it has an `indent`.
std::string dump(const Json& value, int indent = -1);

/// Null when `object` has no such member, or is not an object. Of two members with one name, the later counts.
const Json& member(const Json& object, std::string_view name);
/// A string as it is, null as nothing, and any other value as JSON.
std::string text(const Json& value);
/// The same of a member.
std::string text(const Json& object, std::string_view name);

/// A whole number has no fraction. NaN and the infinities, which JSON lacks, become strings.
Json from_number(double number);
/// The inverse. It is 0 for null, and NaN for what is no number.
double to_number(const Json& value);

}  // namespace ciorch::json
