#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ciorch {

using Strings = std::vector<std::string>;
using StringMap = std::map<std::string, std::string, std::less<>>;

/// A vector of what `convert`, which may be a pointer to a member, makes of each item, in their order.
template <class Items, class Convert>
auto map_items(const Items& items, const Convert& convert) {
    std::vector<std::decay_t<decltype(std::invoke(convert, *items.begin()))>> results;
    results.reserve(items.size());
    for (const auto& item : items) results.push_back(std::invoke(convert, item));
    return results;
}

/// A vector of the items that pass `test`.
template <class Items, class Test>
auto filter_items(const Items& items, const Test& test) {
    std::vector<typename Items::value_type> passed;
    std::copy_if(items.begin(), items.end(), std::back_inserter(passed), test);
    return passed;
}

std::string_view trim(std::string_view text);
/// Keeps empty pieces.
Strings split(std::string_view text, char separator);
/// The trimmed lines that are not empty.
Strings nonblank_lines(std::string_view text);
/// The same, with commas between them too.
Strings comma_list(std::string_view text);
/// Removes the first line from `text`, and returns it without its end.
std::string_view take_line(std::string_view& text);
/// As GitHub's runner splits a command line: the `quotes` group, `\"` is a double quote, and all else is itself.
Strings split_words(std::string_view line, std::string_view quotes = "\"");
/// Whether `word` occurs with no letter, digit, `_` or `-` beside it.
bool has_word(std::string_view text, std::string_view word);
/// Whether it has nothing but ASCII letters, digits and `others`. An empty text passes.
bool is_alphanumeric(std::string_view text, std::string_view others);
/// One word for a POSIX shell.
std::string shell_quoted(std::string_view text);
std::string_view without_trailing_slashes(std::string_view url);
void append(Strings& list, const Strings& more);
std::string join(const Strings& pieces, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
bool contains(const Strings& list, std::string_view text);
/// The entry for `key`, or an empty string.
std::string value_of(const StringMap& map, std::string_view key);

/// Upper case, letter by letter, which is how GitHub ignores case.
std::string fold_case(std::string_view text);
bool is_ascii(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);
bool contains_ignoring_case(const Strings& list, std::string_view text);

/// At most `characters` long; a text that was cut ends in "...".
std::string abbreviate(std::string_view text, std::size_t characters);
/// One line that is safe to show in a table: no escape sequences, and spaces for control characters.
std::string printable(std::string_view text);

/// "1 cell", "2 cells".
std::string count_of(std::uint64_t number, std::string_view noun);
/// "a, b, c", ending in "and N more" when the list is long.
std::string list_choices(const Strings& choices);
/// "; did you mean 'x'?" when a choice is close to `word`, else empty.
std::string did_you_mean(std::string_view word, const Strings& choices);
/// did_you_mean(), or else "; expected one of: ...".
std::string suggest(std::string_view word, const Strings& choices);

}  // namespace ciorch
