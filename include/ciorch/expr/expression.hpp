#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "ciorch/base/error.hpp"
#include "ciorch/expr/value.hpp"

namespace ciorch::expr {

/// What an expression is evaluated in.
struct Scope {
    /// `github`, `matrix` and so on. One that is absent reads as null.
    Object contexts;
    /// Answers the functions whose value depends on the job: the status functions and `hashFiles`. The name is in its
    /// documented spelling.
    std::function<Value(std::string_view name, const Array& arguments)> call;
};

/// A context and the members read from it: {"github", "event", "commits", "*", "message"}. "*" stands for a wildcard or
/// for an index that is computed.
struct Reference {
    Strings path;
    /// False when the value only decides something, as in a comparison, and cannot become part of the result.
    bool reaches_result = true;
};

struct Call {
    std::string_view function;
    std::size_t arguments = 0;
    /// The arguments that are string literals.
    Strings literals;
};

/// What an expression mentions, whether or not evaluation would get there.
struct Mentions {
    std::vector<Reference> references;
    /// Only the calls that Scope::call answers.
    std::vector<Call> calls;

    bool has_status_function() const;
};

struct Node;

/// A parsed expression: the text between `${{` and `}}`.
class Expression {
public:
    static Result<Expression> parse(std::string_view text);

    /// Throws Error, for example for `fromJSON` of text that is not JSON.
    Value evaluate(const Scope& scope) const;
    void collect(Mentions& mentions) const;

private:
    explicit Expression(std::shared_ptr<const Node> root) : root_(std::move(root)) {}

    std::shared_ptr<const Node> root_;
};

/// A piece of a string with `${{ }}` in it.
struct Segment {
    /// For an expression, what stands between the braces.
    std::string_view text;
    bool is_expression = false;
};

/// The segments point into `text`. Fails when a `${{` is not closed.
Result<std::vector<Segment>> split_segments(std::string_view text);

}  // namespace ciorch::expr
