#include "ciorch/base/glob.hpp"
#include "ciorch/workflow/cron.hpp"

#include "rules.hpp"

namespace ciorch::workflow {
namespace {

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

void check_schedule(const YamlDocument& document, const YamlNode& schedule, Diagnostics& diagnostics) {
    if (const YamlNode& line = schedule["cron"]; !line.text.empty()) {
        if (const auto checked = check_cron(line.text); !checked) {
            diagnostics.error(document.position(line), checked.error());
        }
    }
    if (const YamlNode& zone = schedule["timezone"]; !zone.text.empty() && has_time_zones()) {
        if (const auto checked = check_time_zone(zone.text); !checked) {
            diagnostics.error(document.position(zone), checked.error());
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
        for (const char* key : {"branches", "tags", "paths", "workflows", "names", "versions"})
            check_filter(document, *entry.value, key, diagnostics);
    }
    check_inputs(document, triggers["workflow_dispatch"]["inputs"], diagnostics);
    for (const YamlNode* schedule : triggers["schedule"].items) check_schedule(document, *schedule, diagnostics);
}

}  // namespace ciorch::workflow
