#include "functions.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "ciorch/base/units.hpp"
#include "ciorch/expr/json.hpp"

namespace ciorch::expr {
namespace {

/// Nested `format`, `join` and `toJSON` calls grow text exponentially.
void check_length(const std::string& text) {
    constexpr std::size_t longest = std::size_t{32} << 20U;
    if (text.size() > longest) throw Error("the result is longer than the limit of {}", format_size(longest));
}

template <class Test>
Value test_texts(const Value& whole, const Arguments& arguments, Test test) {
    if (!whole.is_scalar()) return false;
    const Value part = arguments[1];
    return part.is_scalar() && test(fold_case(whole.to_string()), fold_case(part.to_string()));
}

Value call_contains(const Arguments& arguments) {
    const Value whole = arguments[0];
    if (whole.items().empty()) {
        return test_texts(whole, arguments, [](const std::string& a, const std::string& b) { return a.contains(b); });
    }
    const Value wanted = arguments[1];
    return std::ranges::any_of(whole.items(), [&](const Value& item) { return loosely_equal(item, wanted); });
}

Value call_starts_with(const Arguments& arguments) {
    return test_texts(arguments[0], arguments,
                      [](const std::string& a, const std::string& b) { return a.starts_with(b); });
}

Value call_ends_with(const Arguments& arguments) {
    return test_texts(arguments[0], arguments,
                      [](const std::string& a, const std::string& b) { return a.ends_with(b); });
}

Value call_format(const Arguments& arguments) {
    const std::string pattern = arguments[0].to_string();
    std::vector<std::optional<std::string>> texts(arguments.size() - 1);
    std::string result;
    for (std::string_view rest = pattern; !rest.empty();) {
        if (const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
            doubled || (rest[0] != '{' && rest[0] != '}')) {
            result += rest[0];
            rest.remove_prefix(doubled ? 2 : 1);
            continue;
        }
        const auto close = rest.find('}');
        const auto index = parse_count(rest.substr(1, close - 1));
        if (rest[0] == '}' || close == std::string_view::npos || !index) {
            throw Error("format: a brace in '{}' is neither doubled nor part of {{N}}", pattern);
        }
        if (*index >= texts.size()) throw Error("format: '{}' has no argument for {{{}}}", pattern, *index);
        auto& text = texts[*index];
        if (!text) text = arguments[*index + 1].to_string();
        result += *text;
        check_length(result);
        rest.remove_prefix(close + 1);
    }
    return result;
}

Value call_join(const Arguments& arguments) {
    const Value list = arguments[0];
    if (list.is_scalar()) return list.to_string();
    std::string separator = ",";
    if (list.items().size() > 1 && arguments.size() > 1) {
        if (const Value given = arguments[1]; given.is_scalar()) separator = given.to_string();
    }
    std::string result;
    for (const auto& item : list.items()) {
        if (&item != &list.items().front()) result += separator;
        result += item.to_string();
        check_length(result);
    }
    return result;
}

Value call_to_json(const Arguments& arguments) {
    std::string text = to_json(arguments[0], JsonStyle::expression);
    check_length(text);
    return text;
}

Value call_from_json(const Arguments& arguments) {
    const std::string text = arguments[0].to_string();
    if (trim(text).empty()) throw Error("fromJSON was given empty text");
    auto value = parse_json(text);
    // The parser's message quotes a piece of the input, and a piece of a secret would get past masking.
    if (!value) throw Error("fromJSON was given text that is not JSON ({})", split(value.error(), ':').front());
    return std::move(*value);
}

Value call_case(const Arguments& arguments) {
    for (std::size_t i = 0; i + 1 < arguments.size(); i += 2) {
        const Value predicate = arguments[i];
        if (predicate.kind() != Value::Kind::boolean) {
            throw Error("case: argument {} must be a boolean, not {}", i + 1, describe(predicate.kind()));
        }
        if (predicate.truthy()) return arguments[i + 1];
    }
    return arguments[arguments.size() - 1];
}

constexpr std::size_t many = 255;
constexpr std::array<Function, 13> function_table{{
    {"case", 3, many, call_case, true},
    {"contains", 2, 2, call_contains, false},
    {"endsWith", 2, 2, call_ends_with, false},
    {"format", 1, many, call_format, true},
    {"fromJSON", 1, 1, call_from_json, true},
    {"join", 1, 2, call_join, true},
    {"startsWith", 2, 2, call_starts_with, false},
    {"toJSON", 1, 1, call_to_json, true},
    {"hashFiles", 1, many, nullptr, false},
    {"always", 0, 0, nullptr, false},
    {"cancelled", 0, 0, nullptr, false},
    {"failure", 0, many, nullptr, false},
    {"success", 0, many, nullptr, false},
}};

}  // namespace

const Function& function_named(std::string_view name) {
    Strings names;
    for (const auto& function : function_table) {
        if (equals_ignoring_case(function.name, name)) return function;
        names.emplace_back(function.name);
    }
    throw Error("unknown function '{}'{}", name, suggest(name, names));
}

}  // namespace ciorch::expr
