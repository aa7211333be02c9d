#include "settings.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::cli {
namespace {

/// That of a webhook.
constexpr std::size_t largest_file = std::size_t{25} << 20U;

/// `text` starts at the opening quote.
Result<std::string> take_quoted(std::string_view& text) {
    const char quote = text.front();
    std::string value;
    for (std::size_t i = 1; i < text.size(); ++i) {
        if (text[i] == quote) {
            text.remove_prefix(i + 1);
            const std::string_view rest = trim(take_line(text));
            if (!rest.empty() && !rest.starts_with('#')) return failed("there is text after the closing quote");
            return value;
        }
        const bool is_escape =
            quote == '"' && text[i] == '\\' && i + 1 < text.size() && std::string_view(R"("\n$)").contains(text[i + 1]);
        if (is_escape) ++i;
        value += is_escape && text[i] == 'n' ? '\n' : text[i];
    }
    return failed("the quote is not closed");
}

Result<std::pair<std::string, std::string>> take_setting(std::string_view& text) {
    const auto equals = text.find_first_of("=\n");
    std::string_view name = trim(text.substr(0, equals));
    if (name.starts_with("export ")) name = trim(name.substr(name.find(' ')));
    if (equals == std::string_view::npos || text[equals] != '=' || name.empty() || !is_alphanumeric(name, "_-."))
        return failed("expected NAME=VALUE");
    text.remove_prefix(std::min(text.find_first_not_of(" \t", equals + 1), text.size()));
    if (!text.starts_with('"') && !text.starts_with('\'')) {
        const std::string_view line = take_line(text);
        return std::pair(std::string(name), std::string(trim(line.substr(0, line.find(" #")))));
    }
    auto value = take_quoted(text);
    if (!value) return std::unexpected(value.error());
    return std::pair(std::string(name), std::move(*value));
}

}  // namespace

std::string read_text(const Path& file) {
    std::string bytes;
    const auto take = [&](std::string_view piece) {
        if (bytes.append(piece).size() > largest_file)
            throw Error("{} is larger than the limit of {}", file.string(), format_size(largest_file));
    };
    // Under `sudo -u`, the standard input is another user's, and cannot be opened anew.
    if (file == "/dev/stdin") {
        os::read_pieces(os::standard_input, take);
    } else {
        take(value_or_throw(os::read_file(file, largest_file + 1)));
    }
    return decode_text_file(bytes);
}

StringMap parse_assignments(const Strings& assignments, std::string_view option) {
    StringMap values;
    for (const auto& assignment : assignments) {
        const auto equals = assignment.find('=');
        if (equals == std::string::npos) throw Error("{} takes NAME=VALUE, not '{}'", option, assignment);
        if (equals == 0) throw Error("{} has no name before its '='", option);
        values[assignment.substr(0, equals)] = assignment.substr(equals + 1);
    }
    return values;
}

Assignments parse_or_inherit(const Strings& assignments, std::string_view option) {
    Strings with_values;
    StringMap inherited;
    for (const auto& assignment : assignments) {
        if (assignment.contains('=')) {
            with_values.push_back(assignment);
        } else if (const StringMap variables = os::environment_variables(); variables.contains(assignment)) {
            inherited[assignment] = variables.at(assignment);
        } else {
            throw Error("{} {}: there is no such variable in the environment", option, assignment);
        }
    }
    return {parse_assignments(with_values, option), std::move(inherited)};
}

StringMap read_secret_file(const Path& file) {
    const std::string whole = read_text(file);
    StringMap secrets;
    for (std::string_view text = whole; !text.empty();) {
        if (const std::string_view line = trim(text.substr(0, text.find('\n')));
            line.empty() || line.starts_with('#')) {
            take_line(text);
            continue;
        }
        const char* start = text.data();
        auto setting = take_setting(text);
        if (!setting)
            throw Error("{}:{}: {}", file.string(), std::count(whole.data(), start, '\n') + 1, setting.error());
        secrets[setting->first] = std::move(setting->second);
    }
    return secrets;
}

expr::Value read_json_object(const Path& file) {
    const auto value = expr::parse_json(read_text(file));
    if (!value) throw Error("{} is not JSON: {}", file.string(), value.error());
    if (!value->is_object()) throw Error("{} holds {}, not a JSON object", file.string(), describe(value->kind()));
    return *value;
}

}  // namespace ciorch::cli
