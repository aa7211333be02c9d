#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "ciorch/base/diagnostic.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::workflow {

using Kind = expr::Value::Kind;

class YamlDocument;
struct YamlNode;

struct YamlEntry {
    const YamlNode* key;
    const YamlNode* value;
};

/// An alias is the node of its anchor.
struct YamlNode {
    Kind kind = Kind::null;
    /// Where it starts in YamlDocument::text(), in bytes.
    std::uint32_t offset = 0;
    const YamlDocument* document = nullptr;
    /// A scalar as it was spelled.
    std::string text;
    std::vector<const YamlNode*> items;
    std::vector<YamlEntry> entries;

    Position position() const;
    bool is_scalar() const { return kind != Kind::array && kind != Kind::object; }
    bool is_expression() const;
    const YamlEntry* entry(std::string_view key) const;
    /// A null node when there is no such key.
    const YamlNode& operator[](std::string_view key) const;
    /// The items of a list, or a scalar as a list of one.
    std::vector<const YamlNode*> as_list() const;
    expr::Value to_value() const;
};

/// One YAML 1.2 document, read strictly and within the limits on size.
class YamlDocument {
public:
    /// `text` is from decode_text_file(). After a syntax error there is no root.
    YamlDocument(std::string_view text, Diagnostics& diagnostics);
    YamlDocument(const YamlDocument&) = delete;
    YamlDocument& operator=(const YamlDocument&) = delete;

    const YamlNode* root() const { return root_; }
    std::string_view text() const { return text_; }
    Position position(std::size_t offset) const;

private:
    /// From yaml-cpp's events, refusing the broken input that yaml-cpp lets through.
    void build_tree(Diagnostics& diagnostics);

    std::string text_;
    std::vector<std::size_t> line_starts_;
    std::deque<YamlNode> nodes_;
    const YamlNode* root_ = nullptr;
};

}  // namespace ciorch::workflow
