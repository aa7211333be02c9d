#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ciorch {

struct Utf8Character {
    char32_t code = 0;
    std::size_t size = 1;
    /// When false, `code` is the one invalid byte.
    bool valid = false;
};

/// `text` must not be empty.
Utf8Character first_character(std::string_view text);
void append_utf8(std::string& text, char32_t code);
std::size_t count_characters(std::string_view text);

/// Text as an editor shows it: UTF-16 and UTF-32 become UTF-8, a byte order mark goes, and CRLF and CR become LF.
/// Bytes that are not valid in the encoding stay invalid, for the caller to judge.
std::string decode_text_file(std::string_view bytes);
/// CRLF and CR become LF.
std::string with_unix_line_ends(std::string text);

std::string base64(std::string_view bytes);

}  // namespace ciorch
