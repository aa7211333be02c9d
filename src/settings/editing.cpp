#include "ciorch/settings/editing.hpp"

#include <algorithm>
#include <set>

#include "ciorch/expr/json.hpp"
#include "ciorch/settings/files.hpp"
#include "ciorch/workflow/plain_yaml.hpp"

namespace ciorch::settings {
namespace {

const std::string skip_key = "skip-platforms";

std::set<std::string> globs_in(const expr::Value& file) {
    const expr::Value& value = file[skip_key];
    std::set<std::string> globs;
    if (value.is_string()) globs.insert(value.string());
    for (const expr::Value& item : value.items()) globs.insert(item.string());
    return globs;
}

/// Whether `text` says all that `before` does, and has exactly these globs.
bool is_extension(const std::string& text, const expr::Value& before, const std::set<std::string>& globs) {
    const auto after = workflow::read_plain_yaml(repository_file, text);
    if (!after || globs_in(*after) != globs) return false;
    Strings keys = before.members().keys();
    append(keys, after->members().keys());
    return std::ranges::all_of(keys, [&](const std::string& key) {
        return key == skip_key || expr::to_json(before[key]) == expr::to_json((*after)[key]);
    });
}

/// One for each way in which the key may be written at `start`.
Strings extensions_at(const std::string& text, std::size_t start, const Strings& quoted, const std::string& line_end) {
    const auto inserted = [&](std::size_t place, const std::string& more) {
        return std::string(text).insert(place, more);
    };
    const std::string items = join(quoted, ", ");
    const std::size_t colon = text.find(':', start);
    if (colon == std::string::npos) return {};
    Strings texts{inserted(colon + 1, fmt::format(" [{}]", items))};
    if (const std::size_t bracket = text.find('[', colon); bracket != std::string::npos)
        texts.push_back(inserted(bracket + 1, items + (text.substr(bracket + 1, 1) == "]" ? "" : ", ")));
    const std::size_t end = std::min({text.find(line_end, colon), text.find(" #", colon), text.size()});
    texts.push_back(inserted(end, "]").insert(colon + 1, fmt::format(" [{},", items)));
    // Before the first item of a block, and as deep as that.
    for (std::size_t line = text.find('\n', colon); line != std::string::npos; line = text.find('\n', line + 1)) {
        const std::size_t dash = text.find_first_not_of(' ', line + 1);
        if (dash == std::string::npos || text[dash] != '-') continue;
        std::string lines;
        for (const std::string& each : quoted)
            lines += fmt::format("{}- {}{}", std::string(dash - line - 1, ' '), each, line_end);
        texts.push_back(inserted(line + 1, lines));
        break;
    }
    return texts;
}

}  // namespace

// It tries each form, and the YAML reader tells which one is right.
std::string with_skipped_platforms(const std::string& text, const Strings& globs) {
    const expr::Value before = value_or_throw(workflow::read_plain_yaml(repository_file, text));
    std::set<std::string> all = globs_in(before);
    Strings quoted;
    for (const std::string& glob : globs) {
        if (all.insert(glob).second) quoted.push_back(fmt::format("'{}'", replace_all(glob, "'", "''")));
    }
    if (quoted.empty()) return text;
    const std::string line_end = text.contains("\r\n") ? "\r\n" : "\n";
    const std::string entry = fmt::format("{}: [{}]", skip_key, join(quoted, ", "));
    Strings attempts{text + (text.empty() || text.ends_with('\n') ? "" : line_end) + entry + line_end};
    if (const std::size_t brace = text.find('{'); brace != std::string::npos)
        attempts.push_back(std::string(text).insert(brace + 1, entry + ", "));
    if (before.members().find(skip_key) != nullptr) attempts.clear();
    constexpr std::size_t most_attempts = 64;
    for (auto at = text.find(skip_key); at != std::string::npos && attempts.size() < most_attempts;
         at = text.find(skip_key, at + 1))
        append(attempts, extensions_at(text, at, quoted, line_end));
    for (const std::string& attempt : attempts) {
        if (is_extension(attempt, before, all)) return attempt;
    }
    throw Error("{} is written in a way that ciorch cannot extend; add {} to its {}", repository_file,
                join(quoted, ", "), skip_key);
}

}  // namespace ciorch::settings
