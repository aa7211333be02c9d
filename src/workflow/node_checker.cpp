#include "node_checker.hpp"

#include <algorithm>

#include "ciorch/workflow/uses.hpp"

namespace ciorch::workflow {

bool NodeChecker::lacks(const YamlNode& mapping, const std::string& key) {
    Strings keys;
    for (const auto& entry : mapping.entries) keys.push_back(entry.key->text);
    return !contains(keys, key) && did_you_mean(key, keys).empty();
}

void NodeChecker::forbid(const YamlNode& mapping, const Strings& keys, std::string_view where) {
    for (const auto& entry : mapping.entries) {
        if (contains(keys, entry.key->text)) {
            error(*entry.key, fmt::format("'{}' is not allowed in {}", entry.key->text, where));
        }
    }
}

void NodeChecker::check_id(const YamlNode& node, std::string_view what) {
    const std::string& id = node.text;
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
    const auto is_allowed = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '-'; };
    if (id.empty() || node.is_expression()) return;
    if (!is_letter(id[0]) || !std::ranges::all_of(id, is_allowed) || id.size() >= 100) {
        error(node,
              fmt::format("'{}' is not a valid {} id: start with a letter or '_', and use fewer than 100 letters, "
                          "digits, '-' and '_'",
                          id, what));
    } else if (id.starts_with("__")) {
        error(node, fmt::format("{} ids that start with '__' are reserved", what));
    }
}

void NodeChecker::check_minutes(const YamlNode& node) {
    const bool positive = node.to_value().to_number() > 0;
    if (node.kind == Kind::number && !positive) error(node, "a timeout must be above 0");
}

void NodeChecker::check_uses(const YamlNode& node) {
    if (node.text.empty() || node.is_expression()) return;
    if (const auto uses = Uses::parse(node.text); !uses) error(node, uses.error());
}

void NodeChecker::check_lossy_numbers(const YamlNode& node) {
    for (const YamlNode* item : node.items) check_lossy_numbers(*item);
    for (const auto& entry : node.entries) check_lossy_numbers(*entry.value);
    if (node.kind != Kind::number || !node.text.contains('.') || !node.text.ends_with('0')) return;
    if (node.text.find_first_not_of("0123456789.") != std::string::npos) return;
    diagnostics_.warning(document_.position(node), fmt::format("{0} is read as the number {1}; write '{0}' to keep it",
                                                               node.text, node.to_value().to_string()));
}

}  // namespace ciorch::workflow
