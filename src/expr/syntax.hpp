#pragma once

#include <cstdint>
#include <vector>

#include "ciorch/expr/expression.hpp"

namespace ciorch::expr {

struct Function;

struct Node {
    enum class Kind : std::uint8_t {
        literal,
        context,
        /// The operands are the container and the index.
        index,
        wildcard,
        call,
        negation,
        all,
        any,
        equal,
        not_equal,
        less,
        less_or_equal,
        greater,
        greater_or_equal,
    };

    Kind kind = Kind::literal;
    /// The literal, or the name of the context.
    Value value;
    const Function* function = nullptr;
    std::vector<Node> operands;
    /// Of the tree below and including this node.
    int depth = 1;
};

/// Throws Error.
Value evaluate_tree(const Node& node, const Scope& scope);

}  // namespace ciorch::expr
