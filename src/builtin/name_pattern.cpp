#include "name_pattern.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "ciorch/base/text.hpp"

namespace ciorch::builtin {
namespace {

constexpr std::size_t most_alternatives = 10'000;
constexpr std::size_t longest_pattern = 4096;
constexpr std::size_t longest_regex = std::size_t{1} << 20U;

/// The choices of the group that opens at the start of `text`, and its length. Empty when it is not closed.
std::optional<std::pair<Strings, std::size_t>> read_group(std::string_view text, char separator, char closer) {
    Strings choices(1);
    std::size_t depth = 0;
    for (std::size_t i = 1; i < text.size(); ++i) {
        const char c = text[i];
        if (depth == 0 && c == closer) return std::pair(choices, i + 1);
        if (depth == 0 && c == separator) {
            choices.emplace_back();
            continue;
        }
        // Only a parenthesis after one of these characters opens a group.
        if (c == text[0] && (c == '{' || (i > 1 && std::string_view("@?*+!").contains(text[i - 1])))) ++depth;
        if (c == closer) --depth;
        choices.back() += c;
        if (c == '\\' && i + 1 < text.size()) choices.back() += text[++i];
    }
    return std::nullopt;
}

/// The values of `1..9`, `01..09..2` or `a..f`; none for other text.
Strings expand_range(const std::string& text) {
    Regex range(R"(^(?|(-?\d{1,9})\.\.(-?\d{1,9})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?(\d{1,9}))?$)");
    if (!value_or_throw(range.search(text))) return {};
    const Strings ends{std::string(range.group(text, 1)), std::string(range.group(text, 2))};
    const bool is_letters = std::isalpha(static_cast<unsigned char>(ends[0][0])) != 0;
    const auto number = [&](const std::string& end) { return is_letters ? end[0] : std::stol(end); };
    const bool is_padded = std::ranges::any_of(
        ends, [](const std::string& end) { return (end.size() > 1 && end[0] == '0') || end.starts_with("-0"); });
    const std::size_t width = is_padded ? std::max(ends[0].size(), ends[1].size()) : 1;
    const long first = number(ends[0]);
    const long last = number(ends[1]);
    const long step = std::max(std::stol("0" + std::string(range.group(text, 3))), 1L);

    Strings values;
    for (long distance = 0; distance <= std::abs(last - first) && values.size() <= most_alternatives;
         distance += step) {
        const long value = first < last ? first + distance : first - distance;
        values.push_back(is_letters ? std::string(1, static_cast<char>(value)) : fmt::format("{:0{}}", value, width));
    }
    return values;
}

void expand_braces(const std::string& pattern, std::size_t from, Strings& expanded) {
    for (std::size_t i = from; i < pattern.size(); ++i) {
        if (pattern[i] == '\\') {
            ++i;
            continue;
        }
        const bool opens = pattern[i] == '{' && (i == 0 || pattern[i - 1] != '$');
        const auto group = opens ? read_group(std::string_view(pattern).substr(i), ',', '}') : std::nullopt;
        if (!group) continue;
        const Strings choices = group->first.size() > 1 ? group->first : expand_range(group->first[0]);
        for (const auto& choice : choices)
            expand_braces(pattern.substr(0, i) + choice + pattern.substr(i + group->second), i, expanded);
        if (!choices.empty()) return;
    }
    expanded.push_back(pattern);
    if (expanded.size() > most_alternatives)
        throw Error("the pattern has more than {} alternatives", most_alternatives);
}

std::string regex_literal(char c) {
    return (std::ispunct(static_cast<unsigned char>(c)) != 0 ? "\\" : "") + std::string(1, c);
}

/// Takes a class such as `[!a-z[:digit:]]` from the start of `text`, and returns its regular expression.
std::optional<std::string> take_class(std::string_view& text, std::string_view guard) {
    Regex whole(R"(^\[([!^]?+)((?:\[:[a-z]+:\]|\\.|.)(?:\[:[a-z]+:\]|\\.|[^\]])*+)\])");
    if (!value_or_throw(whole.search(text))) return std::nullopt;
    const bool is_negated = !whole.group(text, 1).empty();
    std::string_view rest = whole.group(text, 2);
    text.remove_prefix(whole.group(text, 0).size());
    if (!is_negated && rest.size() == 1) return regex_literal(rest[0]);

    std::string members;
    while (!rest.empty()) {
        std::size_t used = 1;
        if (rest.starts_with("[:") && rest.contains(":]")) {
            members += rest.substr(0, used = rest.find(":]") + 2);
        } else if (rest.size() > 1 && rest[0] == '\\') {
            members += regex_literal(rest[used++]);
        } else if (rest.size() > 2 && rest[1] == '-') {
            if (static_cast<unsigned char>(rest[0]) <= static_cast<unsigned char>(rest[2]) || (rest[0] & 0x80) != 0)
                members += regex_literal(rest[0]) + "-" + regex_literal(rest[2]);
            used = 3;
        } else {
            members += regex_literal(rest[0]);
        }
        rest.remove_prefix(used);
    }
    return members.empty() ? "(?!)" : fmt::format("{}[{}{}]", guard, is_negated ? "^" : "", members);
}

/// Takes a class, a wildcard or a character from the start of `text`, and returns its regular expression.
std::string take_atom(std::string_view& text, std::string_view guard) {
    if (auto members = text[0] == '[' ? take_class(text, guard) : std::nullopt) return std::move(*members);
    const bool is_escaped = text[0] == '\\' && text.size() > 1;
    const char c = text[is_escaped ? 1 : 0];
    text.remove_prefix(is_escaped ? 2 : 1);
    if (is_escaped || (c != '*' && c != '?')) return regex_literal(c);
    return fmt::format("{}{}", guard, c == '*' ? ".*" : ".");
}

/// The regular expression for `text` alone. A `!()` looks ahead to the end, through the expression `after` the text.
std::string translate(std::string_view text, const std::string& after, bool is_first) {
    // A wildcard that starts the pattern does not match a leading dot.
    std::string_view guard = is_first ? R"((?!^\.))" : "";
    std::string regex;
    for (; !text.empty(); regex += take_atom(text, std::exchange(guard, {}))) {
        const char kind = text[0];
        const bool may_open = text.substr(1).starts_with('(') && std::string_view("@?*+!").contains(kind);
        const auto group = may_open ? read_group(text.substr(1), '|', ')') : std::nullopt;
        if (!group) continue;

        const std::string rest = translate(text.substr(1 + group->second), after, false);
        Strings choices;
        for (const auto& choice : group->first) choices.push_back(translate(choice, rest + after, !guard.empty()));
        const std::string any = "(?:" + join(choices, "|") + ")";
        regex += kind == '!' ? fmt::format("(?!{}{}{}$){}.*", any, rest, after, guard) : any;
        if (kind != '!' && kind != '@') regex += kind;
        if (regex.size() + rest.size() > longest_regex) throw Error("the pattern has too many groups");
        return regex + rest;
    }
    return regex;
}

}  // namespace

NamePattern::NamePattern(std::string_view pattern) {
    if (pattern.size() > longest_pattern) throw Error("the pattern is longer than {} characters", longest_pattern);
    if (pattern.starts_with('#')) return;  // a comment
    for (; pattern.starts_with('!'); pattern.remove_prefix(1)) is_negated_ = !is_negated_;
    Strings expanded;
    expand_braces(std::string(pattern), 0, expanded);
    for (std::string_view each : expanded) {
        while (each.starts_with("**/")) each.remove_prefix(3);
        alternatives_.emplace_back(fmt::format("(*UTF)^{}$", translate(each, {}, true)));
    }
}

bool NamePattern::matches(std::string_view name) {
    return is_negated_ != std::ranges::any_of(alternatives_, [&](Regex& regex) {
               const Result<bool> found = regex.search(name);
               if (!found) throw Error("cannot tell whether the pattern matches '{}': {}", name, found.error());
               return *found;
           });
}

}  // namespace ciorch::builtin
