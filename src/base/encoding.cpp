#include "ciorch/base/encoding.hpp"

#include <boost/beast/core/detail/base64.hpp>

#include "ciorch/base/text.hpp"

namespace ciorch {
namespace {

using namespace std::string_view_literals;

bool is_continuation(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

char32_t code_unit(std::string_view bytes, std::size_t width, bool big_endian) {
    char32_t unit = 0;
    for (std::size_t i = 0; i < width; ++i) {
        unit = unit << 8U | static_cast<unsigned char>(bytes[big_endian ? i : width - 1 - i]);
    }
    return unit;
}

std::string from_wide(std::string_view bytes, std::size_t width, bool big_endian) {
    std::string text;
    for (; bytes.size() >= width; bytes.remove_prefix(width)) {
        char32_t code = code_unit(bytes, width, big_endian);
        if (width == 2 && code >= 0xD800 && code < 0xDC00 && bytes.size() >= 4) {
            if (const auto low = code_unit(bytes.substr(2), 2, big_endian); low >= 0xDC00 && low < 0xE000) {
                code = 0x10000 + ((code - 0xD800) << 10U) + (low - 0xDC00);
                bytes.remove_prefix(2);
            }
        }
        append_utf8(text, code);
    }
    if (!bytes.empty()) text += '\xFF';
    return text;
}

/// Without a byte order mark, the zero bytes of a first ASCII character give the encoding away.
std::string to_utf8(std::string_view bytes) {
    if (bytes.size() < 2) return std::string(bytes);
    if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.substr(1).starts_with("\0\0\0"sv))
        return from_wide(bytes, 4, false);
    if (bytes.starts_with("\0\0"sv)) return from_wide(bytes, 4, true);
    if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return from_wide(bytes, 2, false);
    if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return from_wide(bytes, 2, true);
    return std::string(bytes);
}

}  // namespace

Utf8Character first_character(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    if (lead < 0x80) return {lead, 1, true};
    const Utf8Character invalid{lead, 1, false};
    const std::size_t size = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
    if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return invalid;
    char32_t code = lead & (0x7FU >> size);
    for (std::size_t i = 1; i < size; ++i) {
        if (!is_continuation(text[i])) return invalid;
        code = code << 6U | (static_cast<unsigned char>(text[i]) & 0x3FU);
    }
    const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
    if (overlong || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return invalid;
    return {code, size, true};
}

void append_utf8(std::string& text, char32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    unsigned following = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
    text += static_cast<char>((0xFF80U >> following) | (code >> (6 * following)));
    while (following-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * following)) & 0x3FU));
}

std::size_t count_characters(std::string_view text) {
    std::size_t count = 0;
    for (; !text.empty(); ++count) text.remove_prefix(first_character(text).size);
    return count;
}

std::string decode_text_file(std::string_view bytes) {
    std::string text = to_utf8(bytes);
    while (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    return with_unix_line_ends(std::move(text));
}

std::string with_unix_line_ends(std::string text) {
    if (!text.contains('\r')) return text;
    return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

std::string base64(std::string_view bytes) {
    namespace codec = boost::beast::detail::base64;
    std::string text(codec::encoded_size(bytes.size()), '\0');
    codec::encode(text.data(), bytes.data(), bytes.size());
    return text;
}

}  // namespace ciorch
