#include "ciorch/workflow/plain_yaml.hpp"

#include "ciorch/base/encoding.hpp"

#include "yaml.hpp"

namespace ciorch::workflow {
namespace {

expr::Value with_scalars(const YamlNode& node, bool is_typed) {
    if (node.kind == Kind::null) return {};
    if (node.is_scalar() && !is_typed) return node.text;
    const bool is_octal = node.kind == Kind::number && node.text.starts_with('0') &&
                          node.text.find_first_not_of("01234567") == std::string::npos;
    if (node.is_scalar()) return is_octal ? expr::parse_number("0o" + node.text) : node.to_value();
    if (node.kind == Kind::array)
        return map_items(node.items, [&](const YamlNode* item) { return with_scalars(*item, is_typed); });
    expr::Object members = expr::Object::case_sensitive();
    for (const auto& [key, value] : node.entries) members.set(key->text, with_scalars(*value, is_typed));
    return members;
}

Result<expr::Value> read_with_scalars(std::string_view name, std::string_view bytes, bool is_typed) {
    Diagnostics diagnostics;
    const YamlDocument document(decode_text_file(bytes), diagnostics);
    if (document.root() != nullptr && !diagnostics.has_errors()) return with_scalars(*document.root(), is_typed);
    if (diagnostics.all().empty()) return expr::Value();
    const auto& [position, severity, message] = *diagnostics.all().begin();
    return failed("{}:{}:{}: {}", name, position.line, position.column, message);
}

}  // namespace

Result<expr::Value> read_plain_yaml(std::string_view name, std::string_view bytes) {
    return read_with_scalars(name, bytes, /*is_typed=*/false);
}

Result<expr::Value> read_typed_yaml(std::string_view name, std::string_view bytes) {
    return read_with_scalars(name, bytes, /*is_typed=*/true);
}

}  // namespace ciorch::workflow
