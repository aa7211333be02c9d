#include "ciorch/workflow/plain_yaml.hpp"

#include "ciorch/base/encoding.hpp"

#include "yaml.hpp"

namespace ciorch::workflow {
namespace {

expr::Value as_spelled(const YamlNode& node) {
    if (node.kind == Kind::null) return {};
    if (node.is_scalar()) return node.text;
    expr::Array items;
    for (const YamlNode* item : node.items) items.push_back(as_spelled(*item));
    if (node.kind == Kind::array) return items;
    expr::Object members = expr::Object::case_sensitive();
    for (const auto& [key, value] : node.entries) members.set(key->text, as_spelled(*value));
    return members;
}

}  // namespace

Result<expr::Value> read_plain_yaml(std::string_view name, std::string_view bytes) {
    Diagnostics diagnostics;
    const YamlDocument document(decode_text_file(bytes), diagnostics);
    if (document.root() != nullptr && !diagnostics.has_errors()) return as_spelled(*document.root());
    if (diagnostics.all().empty()) return expr::Value();
    const auto& [position, severity, message] = *diagnostics.all().begin();
    return failed("{}:{}:{}: {}", name, position.line, position.column, message);
}

}  // namespace ciorch::workflow
