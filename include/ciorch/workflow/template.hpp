#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ciorch/base/diagnostic.hpp"
#include "ciorch/expr/expression.hpp"

namespace ciorch::workflow {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// A value as the file gives it, whose strings and keys may hold `${{ }}`. Every way of evaluating it throws Error,
/// with the line and the expression.
struct Template {
    /// Null when the key is absent.
    expr::Value source;
    Position position;

    bool is_set() const { return !source.is_null(); }
    bool is_constant() const;
    void collect(expr::Mentions& mentions) const;

    /// A string that is one whole expression takes that expression's type. A list that an expression gives inside a
    /// list is spliced in, as is the mapping under an `${{ insert }}` key.
    expr::Value evaluate(const expr::Scope& scope) const;
    std::string text(const expr::Scope& scope) const;
    /// Empty when the key is absent or its expression gives nothing.
    std::optional<bool> boolean(const expr::Scope& scope) const;
    std::optional<double> number(const expr::Scope& scope) const;
    /// For `env`, `with` and `outputs`.
    Pairs pairs(const expr::Scope& scope) const;

    /// The value of one key of a mapping, to evaluate apart from the others.
    Template member(std::string_view key) const { return {source[key], position}; }
};
BOOST_DESCRIBE_STRUCT(Template, (), (source, position))

/// An `if`, written with or without `${{ }}`.
struct Condition {
    std::string source;
    Position position;

    bool is_set() const { return !source.empty(); }
    void collect(expr::Mentions& mentions) const;
    /// Without a status function in it, `success()` must hold too. Throws Error.
    bool holds(const expr::Scope& scope) const;
    /// For one that has no status and is asked many times. The result must not outlive it, and throws Error.
    std::function<bool(const expr::Scope&)> compile() const;
};
BOOST_DESCRIBE_STRUCT(Condition, (), (source, position))

/// What Template::boolean() and Template::number() do with a value that is already evaluated.
std::optional<bool> boolean_of(const expr::Value& value, Position position);
std::optional<double> number_of(const expr::Value& value, Position position);

bool has_expression(std::string_view text);
bool is_insert_key(std::string_view key);

}  // namespace ciorch::workflow
