#include "yaml.hpp"

#include <algorithm>
#include <limits>

#include "ciorch/base/encoding.hpp"
#include "ciorch/workflow/template.hpp"

#include "yaml_repair.hpp"

namespace ciorch::workflow {
namespace {

double yaml_number(std::string_view spelling) {
    if (!fold_case(spelling).ends_with(".INF")) return expr::parse_number(spelling);
    return (spelling.starts_with('-') ? -1 : 1) * std::numeric_limits<double>::infinity();
}

}  // namespace

Position YamlNode::position() const {
    return document == nullptr ? Position() : document->position(offset);
}

bool YamlNode::is_expression() const {
    return kind == Kind::string && has_expression(text);
}

const YamlEntry* YamlNode::entry(std::string_view key) const {
    const auto found = std::ranges::find_if(entries, [&](const YamlEntry& each) { return each.key->text == key; });
    return found == entries.end() ? nullptr : &*found;
}

const YamlNode& YamlNode::operator[](std::string_view key) const {
    static const YamlNode absent;
    const YamlEntry* found = entry(key);
    return found == nullptr ? absent : *found->value;
}

std::vector<const YamlNode*> YamlNode::as_list() const {
    if (is_scalar() && kind != Kind::null) return {this};
    return items;
}

expr::Value YamlNode::to_value() const {
    switch (kind) {
        case Kind::null: return {};
        case Kind::boolean: return equals_ignoring_case(text, "true");
        case Kind::number: return yaml_number(text);
        case Kind::string: return text;
        case Kind::array: {
            expr::Array values;
            for (const YamlNode* item : items) values.push_back(item->to_value());
            return values;
        }
        default: break;
    }
    expr::Object members;
    for (const auto& [key, value] : entries) {
        // `${{ insert }}` may be repeated, so each gets a spelling of its own.
        const bool repeated = is_insert_key(key->text) && members.find(key->text) != nullptr;
        members.set(repeated ? "${{ insert" + std::string(members.size() + 1, ' ') + "}}" : key->text,
                    value->to_value());
    }
    return members;
}

YamlDocument::YamlDocument(std::string_view text, Diagnostics& diagnostics)
    : text_(indent_marked_block_items(clear_tabbed_blank_lines(text))), line_starts_{0} {
    for (auto at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1)) {
        line_starts_.push_back(at + 1);
    }
    build_tree(diagnostics);
}

Position YamlDocument::position(std::size_t offset) const {
    // Counting characters from the start of one huge line, for every node on it, would take quadratic time.
    constexpr std::size_t longest_counted = 4096;
    const auto line = std::ranges::upper_bound(line_starts_, offset) - 1;
    const std::string_view before = text().substr(*line, offset - *line);
    const std::size_t column = before.size() > longest_counted ? before.size() : count_characters(before);
    return {static_cast<int>(line - line_starts_.begin()) + 1, static_cast<int>(column) + 1};
}

}  // namespace ciorch::workflow
