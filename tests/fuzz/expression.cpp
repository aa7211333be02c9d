// The input is an expression, and also a text with `${{ }}` in it.
#include "ciorch/expr/expression.hpp"

#include <algorithm>

#include "ciorch/expr/json.hpp"
#include "ciorch/workflow/template.hpp"

#include "targets.hpp"

namespace ciorch::fuzz {
namespace {

expr::Scope sample_scope() {
    static const expr::Value contexts = value_or_throw(expr::parse_json(R"({
        "github": {"ref": "refs/heads/main", "event": {"commits": [{"id": 1}, {"id": "b", "files": ["a", null]}]}},
        "matrix": {"os": "Linux", "python": 3.1, "on": true, "list": [0, -1.5, 1e300, "", [], {}], "json": "[1]"},
        "secrets": {"token": "hunter2"}})"));
    return {contexts.members(), [](std::string_view, const expr::Array&) { return expr::Value(true); }};
}

/// Empty when it is refused.
std::optional<std::string> json_of(std::string_view text, const expr::Scope& scope) {
    return unless_refused([&] { return expr::to_json(value_or_throw(expr::Expression::parse(text)).evaluate(scope)); });
}

void try_template(std::string_view text, const expr::Scope& scope) {
    const auto segments = expr::split_segments(text);
    if (!segments) return;
    std::string joined;
    for (const auto& [piece, is_expression] : *segments)
        joined.append(is_expression ? "${{" : "").append(piece).append(is_expression ? "}}" : "");
    require(joined == text, "the segments make up the text");
    const auto value = unless_refused([&] { return workflow::Template{text}.text(scope); });
    require(workflow::has_expression(text) || value == text, "a text with no expression stays as it is");
}

}  // namespace

void try_expression(std::string_view input) {
    const expr::Scope scope = sample_scope();
    try_template(input, scope);
    const auto expression = expr::Expression::parse(input);
    if (!expression) return;
    const auto json = json_of(input, scope);

    // A worker is sent only what its job mentions.
    expr::Mentions mentions;
    expression->collect(mentions);
    expr::Scope mentioned{.call = scope.call};
    for (const expr::Reference& reference : mentions.references) {
        if (const expr::Value* context = scope.contexts.find(reference.path.at(0)))
            mentioned.contexts.set(reference.path[0], *context);
    }
    require(json_of(input, mentioned) == json, "it reads only the contexts that it mentions");

    if (!json) return;
    if (const auto enclosed = json_of(fmt::format("({})", input), scope))
        require(enclosed == json, "parentheses change nothing");
    require(expr::to_json(expr::parse_json(*json).value()) == *json, "its value survives JSON");
}

}  // namespace ciorch::fuzz
