#pragma once

#include <algorithm>
#include <cctype>

#include "ciorch/base/text.hpp"

namespace ciorch::net {

/// Whether it can be a method, or the name of a header.
inline bool is_token(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("!#$%&'*+-.^_`|~").contains(c);
    });
}

/// Those that say where a message ends, which only this part may set.
inline bool is_framing_header(std::string_view name) {
    return contains({"CONNECTION", "CONTENT-LENGTH", "TRANSFER-ENCODING"}, fold_case(name));
}

/// Under its name in upper case, joined to any earlier one of that name.
inline void add_header(StringMap& headers, std::string_view name, std::string_view value) {
    const auto [entry, is_new] = headers.emplace(fold_case(name), value);
    if (!is_new) entry->second.append(entry->first == "COOKIE" ? "; " : ", ").append(value);
}

}  // namespace ciorch::net
