#include <algorithm>
#include <array>

#include "ciorch/base/glob.hpp"
#include "ciorch/base/units.hpp"

#include "rules.hpp"

namespace ciorch::workflow {
namespace {

struct CronField {
    std::string_view name;
    std::uint64_t lowest;
    std::uint64_t highest;
    /// Three letters each, from `lowest` on.
    std::string_view words;
};

bool is_cron_value(const std::string& text, const CronField& field) {
    if (const auto number = parse_count(text)) return *number >= field.lowest && *number <= field.highest;
    return text.size() == 3 && contains(split(field.words, ' '), fold_case(text));
}

bool is_cron_item(const std::string& item, const CronField& field) {
    const Strings stepped = split(item, '/');
    if (stepped.size() > 2 || (stepped.size() == 2 && parse_count(stepped[1]).value_or(0) == 0)) return false;
    const Strings ends = split(stepped[0], '-');
    return stepped[0] == "*" ||
           (ends.size() <= 2 && std::ranges::all_of(ends, [&](const auto& end) { return is_cron_value(end, field); }));
}

/// Empty for a valid line.
std::string cron_problem(std::string_view line) {
    constexpr std::array<CronField, 5> fields{{
        {"minute", 0, 59},
        {"hour", 0, 23},
        {"day of the month", 1, 31},
        {"month", 1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"},
        {"day of the week", 0, 6, "SUN MON TUE WED THU FRI SAT"},
    }};
    Strings words = split(trim(line), ' ');
    std::erase(words, "");
    if (words.size() != fields.size()) return fmt::format("a cron line has 5 fields, not {}", words.size());
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const CronField& field = fields.at(i);
        for (const auto& item : split(words[i], ',')) {
            if (is_cron_item(item, field)) continue;
            return fmt::format("'{}' is not a valid {} ({}-{})", item, field.name, field.lowest, field.highest);
        }
    }
    return {};
}

void check_filter(const YamlDocument& document, const YamlNode& trigger, const std::string& key,
                  Diagnostics& diagnostics) {
    const YamlEntry* ignoring = trigger.entry(key + "-ignore");
    if (ignoring != nullptr && trigger.entry(key) != nullptr) {
        diagnostics.error(document.position(*ignoring->key),
                          fmt::format("'{0}' and '{0}-ignore' cannot go together; use '!' patterns in '{0}'", key));
    }
    for (const YamlNode* pattern : (ignoring == nullptr ? trigger[key] : *ignoring->value).as_list()) {
        const auto glob =
            Glob::compile(pattern->text.substr(pattern->text.starts_with('!') ? 1 : 0), Glob::Dialect::filter);
        if (glob) continue;
        diagnostics.error(document.position(*pattern),
                          fmt::format("invalid pattern '{}': {}", pattern->text, glob.error()));
    }
}

void check_inputs(const YamlDocument& document, const YamlNode& inputs, Diagnostics& diagnostics) {
    for (const auto& [name, input] : inputs.entries) {
        if ((*input)["type"].text == "choice" && (*input)["options"].items.empty()) {
            diagnostics.error(document.position(*name), fmt::format("choice input '{}' needs 'options'", name->text));
        }
    }
}

}  // namespace

void check_triggers(const YamlDocument& document, Diagnostics& diagnostics) {
    const YamlNode& triggers = (*document.root())["on"];
    if (!triggers.is_scalar() && triggers.items.empty() && triggers.entries.empty()) {
        diagnostics.error(document.position(triggers), "'on' names no event");
    }
    for (const auto& entry : triggers.entries) {
        for (const char* key : {"branches", "tags", "paths"}) check_filter(document, *entry.value, key, diagnostics);
    }
    check_inputs(document, triggers["workflow_dispatch"]["inputs"], diagnostics);
    for (const YamlNode* schedule : triggers["schedule"].items) {
        const YamlNode& cron = (*schedule)["cron"];
        if (cron.text.empty()) continue;
        if (auto problem = cron_problem(cron.text); !problem.empty()) {
            diagnostics.error(document.position(cron), std::move(problem));
        }
    }
}

}  // namespace ciorch::workflow
