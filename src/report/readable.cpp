#include "readable.hpp"

#include <array>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::report {
namespace {

constexpr std::array<std::string_view, 6> blank_characters{" ", "\t", "\n", "\u00A0", "\u202F", "\uFEFF"};

char32_t from_windows_1252(char32_t byte) {
    constexpr std::u32string_view from_0x80 = U"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
    static_assert(from_0x80.size() == 0x20);
    return byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

}  // namespace

std::string as_utf8(std::string_view text) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const auto character = first_character(text);
        append_utf8(result, character.valid ? character.code : from_windows_1252(character.code));
        text.remove_prefix(character.size);
    }
    return result;
}

std::string_view trim_blanks(std::string_view text) {
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const auto blank : blank_characters) {
            if (text.starts_with(blank)) text.remove_prefix(blank.size());
            if (text.ends_with(blank)) text.remove_suffix(blank.size());
        }
    }
    return text;
}

std::string loose_name(std::string_view name) {
    std::string result = fold_case(name);
    for (const auto blank : blank_characters) result = replace_all(result, blank, "");
    return result;
}

}  // namespace ciorch::report
