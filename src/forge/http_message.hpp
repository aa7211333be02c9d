#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "ciorch/forge/webhook.hpp"

namespace ciorch::forge {

/// The first of these headers that has a value; empty when none has.
std::string first_header(const StringMap& headers, std::initializer_list<std::string_view> names);

/// The body, or the `payload` of one that is a form. The body itself decides which it is: `Content-Type` is not signed,
/// and changing it must not turn text inside a signed payload into the payload.
std::string json_text_of(const Webhook& webhook);

}  // namespace ciorch::forge
