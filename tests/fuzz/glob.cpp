// The input is a line with a pattern, and the text.
#include "ciorch/base/glob.hpp"

#include <algorithm>

#include <fnmatch.h>

#include "targets.hpp"

namespace ciorch::fuzz {
namespace {

using enum Glob::Dialect;

std::string with_backslashes(std::string_view text, std::string_view special) {
    std::string escaped;
    for (const char c : text) escaped.append(special.contains(c) ? 1 : 0, '\\').append(1, c);
    return escaped;
}

/// fnmatch() reads bytes up to a NUL, and takes long over many stars.
bool suits_fnmatch(std::string_view text) {
    return text.size() < 40 && std::ranges::all_of(text, [](unsigned char c) { return c > 0 && c < 0x80; });
}

/// Leaves out `**`, and the corners of `[...]` and `\` in which POSIX and GitHub's toolkit differ.
bool means_the_same_in_posix(std::string_view pattern) {
    const auto has = [&](std::string_view piece) { return pattern.contains(piece); };
    if (has("**") || has("\\/") || pattern.ends_with('\\')) return false;
    const bool is_closed = pattern.contains(']') && pattern.rfind(']') > pattern.rfind('[') + 1;
    return !has("[") || (is_closed && std::ranges::none_of(Strings{"/", "\\", "[:", "[.", "[=", "[!]", "[^]"}, has));
}

}  // namespace

void try_glob(std::string_view input) {
    const std::string pattern(take_line(input));
    const std::string text(input);
    if (const auto glob = Glob::compile(pattern, filter)) glob->matches(text);
    const bool matches_as_path = Glob::compile(pattern, path).value().matches(text);
    const bool matches_as_wildcard = matches_wildcard(pattern, text);

    for (const auto dialect : {filter, path}) {
        const Glob literal = Glob::compile(with_backslashes(pattern, "*?+[\\"), dialect).value();
        require(literal.matches(pattern) && literal.matches(text) == (text == pattern),
                "an escaped pattern matches only itself");
    }
    if (!suits_fnmatch(pattern) || !suits_fnmatch(text)) return;
    require(matches_as_wildcard == (fnmatch(with_backslashes(pattern, "[\\").c_str(), text.c_str(), 0) == 0),
            "a wildcard agrees with fnmatch");
    if (means_the_same_in_posix(pattern))
        require(matches_as_path == (fnmatch(pattern.c_str(), text.c_str(), FNM_PATHNAME) == 0),
                "a path agrees with fnmatch");
}

}  // namespace ciorch::fuzz
