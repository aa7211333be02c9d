#include "ciorch/base/text.hpp"

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <utility>

#include <boost/algorithm/string/join.hpp>
#include <fmt/core.h>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/system.hpp"

#if defined(_WIN32)
#include <windows.h>
#elif defined(__APPLE__)
#include <xlocale.h>
#endif

namespace ciorch {
namespace {

char ascii_upper(char c) {
    return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
}

char32_t unicode_upper(char32_t letter) {
#ifdef _WIN32
    const auto given = static_cast<wchar_t>(letter);
    wchar_t found = given;
    LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, &given, 1, &found, 1, nullptr, nullptr, 0);
    const char32_t upper = letter > 0xFFFF ? letter : found;
#else
    static auto* const unicode = newlocale(LC_CTYPE_MASK, is_linux ? "C.UTF-8" : "UTF-8", nullptr);
    if (unicode == nullptr) return letter;
    const char32_t upper = towupper_l(letter, unicode);
#endif
    return upper < 0x80 ? letter : upper;  // .NET keeps the dotless i and the long s apart from I and S
}

/// Counts insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
    for (std::size_t i = 0; i <= a.size(); ++i) {
        for (std::size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const std::size_t replaced = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, replaced});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[a.size()][b.size()];
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n\f\v";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

Strings split(std::string_view text, char separator) {
    Strings pieces;
    for (std::size_t start = 0; start <= text.size();) {
        const auto end = std::min(text.find(separator, start), text.size());
        pieces.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return pieces;
}

Strings nonblank_lines(std::string_view text) {
    Strings lines;
    for (const auto& line : split(replace_all(text, "\r", "\n"), '\n')) {
        if (const auto trimmed = trim(line); !trimmed.empty()) lines.emplace_back(trimmed);
    }
    return lines;
}

Strings comma_list(std::string_view text) {
    return nonblank_lines(replace_all(text, ",", "\n"));
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

Strings split_words(std::string_view line, std::string_view quotes) {
    Strings words;
    bool in_word = false;
    char open_quote = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
        if (open_quote == 0 && trim(line.substr(i, 1)).empty()) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) words.emplace_back();
        if (line.substr(i).starts_with("\\\"")) {
            words.back() += line[++i];
        } else if (open_quote == 0 ? quotes.contains(line[i]) : line[i] == open_quote) {
            open_quote = open_quote == 0 ? line[i] : '\0';
        } else {
            words.back() += line[i];
        }
    }
    return words;
}

bool is_alphanumeric(std::string_view text, std::string_view others) {
    return std::ranges::all_of(
        text, [&](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || others.contains(c); });
}

bool has_word(std::string_view text, std::string_view word) {
    const auto goes_on_at = [&](std::size_t at) {
        return at < text.size() && is_alphanumeric(text.substr(at, 1), "_-");
    };
    for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
        if (!goes_on_at(at - 1) && !goes_on_at(at + word.size())) return true;
    }
    return false;
}

std::string shell_quoted(std::string_view text) {
    return "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string_view without_trailing_slashes(std::string_view url) {
    return url.substr(0, url.find_last_not_of('/') + 1);
}

void append(Strings& list, const Strings& more) {
    list.insert(list.end(), more.begin(), more.end());
}

std::string join(const Strings& pieces, std::string_view separator) {
    return boost::algorithm::join(pieces, separator);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    result += text;
    return result;
}

bool contains(const Strings& list, std::string_view text) {
    return std::ranges::find(list, text) != list.end();
}

std::string value_of(const StringMap& map, std::string_view key) {
    const auto found = map.find(key);
    return found == map.end() ? std::string() : found->second;
}

std::string fold_case(std::string_view text) {
    std::string folded;
    folded.reserve(text.size());
    while (!text.empty()) {
        if (static_cast<unsigned char>(text.front()) < 0x80) {
            folded += ascii_upper(text.front());
            text.remove_prefix(1);
            continue;
        }
        const Utf8Character next = first_character(text);
        if (next.valid) {
            append_utf8(folded, unicode_upper(next.code));
        } else {
            folded += text.front();
        }
        text.remove_prefix(next.size);
    }
    return folded;
}

bool is_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
    if (a.size() != b.size()) return false;
    if (std::ranges::equal(a, b, {}, ascii_upper, ascii_upper)) return true;
    return !is_ascii(a) && fold_case(a) == fold_case(b);
}

bool contains_ignoring_case(const Strings& list, std::string_view text) {
    return std::ranges::any_of(list, [&](const std::string& each) { return equals_ignoring_case(each, text); });
}

std::string abbreviate(std::string_view text, std::size_t characters) {
    if (count_characters(text) <= characters) return std::string(text);
    std::size_t end = 0;
    for (std::size_t kept = 3; kept < characters; ++kept) end += first_character(text.substr(end)).size;
    return std::string(text.substr(0, end)) + "...";
}

std::string printable(std::string_view text) {
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text.substr(i).starts_with("\x1b[")) {
            i += 2;
            while (i < text.size() && text[i] >= ' ' && text[i] < '@') ++i;
        } else {
            result += static_cast<unsigned char>(text[i]) < ' ' || text[i] == '\x7f' ? ' ' : text[i];
        }
    }
    return result;
}

std::string count_of(std::uint64_t number, std::string_view noun) {
    return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

std::string list_choices(const Strings& choices) {
    constexpr std::size_t shown = 40;
    if (choices.size() <= shown) return join(choices, ", ");
    return fmt::format("{} and {} more", join({choices.begin(), choices.begin() + shown}, ", "),
                       choices.size() - shown);
}

std::string did_you_mean(std::string_view word, const Strings& choices) {
    constexpr std::size_t longest_compared = 100;
    constexpr std::size_t most_compared = 500;
    if (word.size() > longest_compared || choices.size() > most_compared) return {};
    const std::string folded = fold_case(word);
    const std::string* best = nullptr;
    std::size_t best_distance = std::clamp<std::size_t>(word.size() / 3, 1, 3) + 1;
    for (const auto& choice : choices) {
        if (choice.size() >= word.size() + best_distance) continue;
        if (const auto distance = edit_distance(folded, fold_case(choice)); distance < best_distance) {
            best = &choice;
            best_distance = distance;
        }
    }
    return best == nullptr ? std::string() : fmt::format("; did you mean '{}'?", *best);
}

std::string suggest(std::string_view word, const Strings& choices) {
    if (auto close = did_you_mean(word, choices); !close.empty() || choices.empty()) return close;
    return "; expected one of: " + list_choices(choices);
}

}  // namespace ciorch
