#pragma once

#include <cstddef>
#include <string_view>

#include "syntax.hpp"

namespace ciorch::expr {

/// A call's arguments, each evaluated only when asked for.
class Arguments {
public:
    Arguments(const Node& call, const Scope& scope) : call_(call), scope_(scope) {}

    std::size_t size() const { return call_.operands.size(); }
    Value operator[](std::size_t index) const { return evaluate_tree(call_.operands[index], scope_); }

private:
    const Node& call_;
    const Scope& scope_;
};

struct Function {
    std::string_view name;
    std::size_t fewest_arguments;
    std::size_t most_arguments;
    /// Null for a function that Scope::call answers.
    Value (*apply)(const Arguments&);
    /// Whether text from an argument can appear in the result.
    bool passes_text;
};

/// Throws Error.
const Function& function_named(std::string_view name);

}  // namespace ciorch::expr
