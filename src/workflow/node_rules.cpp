
#include "ciorch/workflow/uses.hpp"

#include "rules.hpp"

namespace ciorch::workflow {

bool lacks(const YamlNode& mapping, const std::string& key) {
    const Strings keys = map_items(mapping.entries, [](const YamlEntry& entry) { return entry.key->text; });
    return !contains(keys, key) && did_you_mean(key, keys).empty();
}

void forbid(const YamlNode& mapping, const Strings& keys, std::string_view where, Diagnostics& diagnostics) {
    for (const auto& entry : mapping.entries) {
        if (contains(keys, entry.key->text)) {
            diagnostics.error(entry.key->position(), fmt::format("'{}' is not allowed in {}", entry.key->text, where));
        }
    }
}

void check_id(const YamlNode& node, std::string_view what, Diagnostics& diagnostics) {
    const std::string& id = node.text;
    if (id.empty() || node.is_expression()) return;
    if (id.find_first_of("0123456789-") == 0 || !is_alphanumeric(id, "_-") || id.size() >= 100) {
        diagnostics.error(
            node.position(),
            fmt::format("'{}' is not a valid {} id: start with a letter or '_', and use fewer than 100 letters, "
                        "digits, '-' and '_'",
                        id, what));
    } else if (id.starts_with("__")) {
        diagnostics.error(node.position(), fmt::format("{} ids that start with '__' are reserved", what));
    }
}

void check_minutes(const YamlNode& node, Diagnostics& diagnostics) {
    const bool positive = node.to_value().to_number() > 0;
    if (node.kind == Kind::number && !positive) diagnostics.error(node.position(), "a timeout must be above 0");
}

void check_uses(const YamlNode& node, Diagnostics& diagnostics) {
    if (node.text.empty() || node.is_expression()) return;
    if (const auto uses = Uses::parse(node.text); !uses) diagnostics.error(node.position(), uses.error());
}

void check_lossy_numbers(const YamlNode& node, Diagnostics& diagnostics) {
    for (const YamlNode* item : node.items) check_lossy_numbers(*item, diagnostics);
    for (const auto& entry : node.entries) check_lossy_numbers(*entry.value, diagnostics);
    if (node.kind != Kind::number || !node.text.contains('.') || !node.text.ends_with('0')) return;
    if (node.text.find_first_not_of("0123456789.") != std::string::npos) return;
    diagnostics.warning(node.position(), fmt::format("{0} is read as the number {1}; write '{0}' to keep it", node.text,
                                                     node.to_value().to_string()));
}

}  // namespace ciorch::workflow
