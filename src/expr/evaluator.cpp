#include <cmath>
#include <span>

#include "functions.hpp"
#include "syntax.hpp"

namespace ciorch::expr {
namespace {

const Value* element_of(const Value& container, const Value& index) {
    if (container.is_object()) return index.is_scalar() ? container.members().find(index.to_string()) : nullptr;
    const double position = std::floor(index.to_number());
    const bool in_range = position >= 0 && position < static_cast<double>(container.items().size());
    return in_range ? &container.items()[static_cast<std::size_t>(position)] : nullptr;
}

/// After a wildcard, each further access applies to every element that it selected.
struct Selection {
    Value value;
    bool spread = false;
};

Selection select(const Node& node, const Scope& scope) {
    const bool wildcard = node.kind == Node::Kind::wildcard;
    if (!wildcard && node.kind != Node::Kind::index) return {evaluate_tree(node, scope)};

    const Selection from = select(node.operands[0], scope);
    if (!wildcard && from.value.is_scalar()) return {};
    const Value index = wildcard ? Value() : evaluate_tree(node.operands[1], scope);
    if (!wildcard && !from.spread) {
        const Value* element = element_of(from.value, index);
        return {element == nullptr ? Value() : *element};
    }

    Array selected;
    for (const Value& container : from.spread ? std::span(from.value.items()) : std::span(&from.value, 1)) {
        if (wildcard) {
            selected.insert(selected.end(), container.items().begin(), container.items().end());
            for (const auto& member : container.members()) selected.push_back(member.second);
        } else if (const Value* element = element_of(container, index)) {
            selected.push_back(*element);
        }
    }
    return {std::move(selected), true};
}

Value first_that_is(bool truthy, const Node& node, const Scope& scope) {
    Value value;
    for (const Node& operand : node.operands) {
        value = evaluate_tree(operand, scope);
        if (value.truthy() == truthy) break;
    }
    return value;
}

Value call(const Node& node, const Scope& scope) {
    if (node.function->apply != nullptr) return node.function->apply(Arguments(node, scope));
    if (!scope.call) throw Error("{}() is not available here", node.function->name);
    const Array arguments = map_items(node.operands, [&](const Node& each) { return evaluate_tree(each, scope); });
    return scope.call(node.function->name, arguments);
}

bool compare(const Node& node, const Scope& scope) {
    const Value a = evaluate_tree(node.operands[0], scope);
    const Value b = evaluate_tree(node.operands[1], scope);
    switch (node.kind) {
        case Node::Kind::equal: return loosely_equal(a, b);
        case Node::Kind::not_equal: return !loosely_equal(a, b);
        case Node::Kind::less: return loosely_less(a, b);
        case Node::Kind::greater: return loosely_less(b, a);
        case Node::Kind::less_or_equal: return loosely_equal(a, b) || loosely_less(a, b);
        default: return loosely_equal(a, b) || loosely_less(b, a);
    }
}

}  // namespace

Value evaluate_tree(const Node& node, const Scope& scope) {
    switch (node.kind) {
        case Node::Kind::literal: return node.value;
        case Node::Kind::context: {
            const Value* context = scope.contexts.find(node.value.string());
            return context == nullptr ? Value() : *context;
        }
        case Node::Kind::index:
        case Node::Kind::wildcard: return select(node, scope).value;
        case Node::Kind::call: return call(node, scope);
        case Node::Kind::negation: return !evaluate_tree(node.operands[0], scope).truthy();
        case Node::Kind::all: return first_that_is(false, node, scope);
        case Node::Kind::any: return first_that_is(true, node, scope);
        default: return compare(node, scope);
    }
}

}  // namespace ciorch::expr
