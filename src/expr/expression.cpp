#include "ciorch/expr/expression.hpp"

#include <algorithm>

#include "functions.hpp"
#include "syntax.hpp"

namespace ciorch::expr {
namespace {

void collect_mentions(const Node& node, bool reaches_result, Mentions& mentions);

void collect_access(const Node& node, bool reaches_result, Mentions& mentions) {
    Strings path;
    const Node* at = &node;
    for (; at->kind == Node::Kind::index || at->kind == Node::Kind::wildcard; at = &at->operands.front()) {
        const Node& index = at->operands.back();
        const bool indexed = at->kind == Node::Kind::index;
        path.push_back(indexed && index.kind == Node::Kind::literal ? index.value.to_string() : "*");
        if (indexed) collect_mentions(index, false, mentions);
    }
    if (at->kind != Node::Kind::context) {
        collect_mentions(*at, reaches_result, mentions);
        return;
    }
    path.push_back(at->value.string());
    std::ranges::reverse(path);
    mentions.references.push_back({std::move(path), reaches_result});
}

void collect_mentions(const Node& node, bool reaches_result, Mentions& mentions) {
    using Kind = Node::Kind;
    if (node.kind == Kind::context || node.kind == Kind::index || node.kind == Kind::wildcard) {
        collect_access(node, reaches_result, mentions);
        return;
    }
    if (node.kind == Kind::call && node.function->apply == nullptr) {
        Call call{node.function->name, node.operands.size()};
        for (const Node& operand : node.operands) {
            if (operand.kind == Kind::literal && operand.value.is_string())
                call.literals.push_back(operand.value.string());
        }
        mentions.calls.push_back(std::move(call));
    }
    for (const Node& operand : node.operands) {
        // An earlier operand of `&&` is the result only when it is falsy, and then holds no text.
        const bool passes = node.kind == Kind::any || (node.kind == Kind::all && &operand == &node.operands.back()) ||
                            (node.kind == Kind::call && node.function->passes_text);
        collect_mentions(operand, reaches_result && passes, mentions);
    }
}

}  // namespace

bool Mentions::has_status_function() const {
    return std::ranges::any_of(calls, [](const Call& call) { return call.function != "hashFiles"; });
}

Value Expression::evaluate(const Scope& scope) const {
    return evaluate_tree(*root_, scope);
}

void Expression::collect(Mentions& mentions) const {
    collect_mentions(*root_, true, mentions);
}

Result<std::vector<Segment>> split_segments(std::string_view text) {
    std::vector<Segment> segments;
    for (auto start = text.find("${{"); start != std::string_view::npos; start = text.find("${{")) {
        if (start > 0) segments.push_back({text.substr(0, start)});
        text.remove_prefix(start + 3);
        std::size_t end = 0;
        for (bool in_string = false; end < text.size() && (in_string || !text.substr(end).starts_with("}}")); ++end) {
            if (text[end] == '\'') in_string = !in_string;
        }
        if (end == text.size()) {
            return failed("{}",
                          text.contains("}}") ? "a string in '${{ }}' is not closed" : "'${{' is not closed by '}}'");
        }
        segments.push_back({text.substr(0, end), true});
        text.remove_prefix(end + 2);
    }
    if (!text.empty()) segments.push_back({text});
    return segments;
}

}  // namespace ciorch::expr
