#include "ciorch/base/encoding.hpp"

#include <cstring>
#include <iterator>

#include <boost/beast/core/detail/base64.hpp>
#include <boost/nowide/utf/utf.hpp>

#include "ciorch/base/text.hpp"

namespace ciorch {
namespace {

using namespace std::string_view_literals;
using Utf8 = boost::nowide::utf::utf_traits<char>;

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
    const char* end = text.data();
    const char32_t code = Utf8::decode(end, text.data() + text.size());
    if (!boost::nowide::utf::is_valid_codepoint(code)) return {static_cast<unsigned char>(text.front()), 1, false};
    return {code, static_cast<std::size_t>(end - text.data()), true};
}

void append_utf8(std::string& text, char32_t code) {
    Utf8::encode(code, std::back_inserter(text));
}

std::size_t count_characters(std::string_view text) {
    // Most text is ASCII, which is quicker to look at a word at a time.
    constexpr std::uint64_t high_bits = 0x8080'8080'8080'8080;
    std::size_t count = 0;
    for (std::uint64_t word = 0; count + sizeof word <= text.size(); count += sizeof word) {
        std::memcpy(&word, text.substr(count).data(), sizeof word);
        if ((word & high_bits) != 0) break;
    }
    for (text.remove_prefix(count); !text.empty(); ++count) text.remove_prefix(first_character(text).size);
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
