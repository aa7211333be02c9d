#include "ciorch/builtin/hash_files.hpp"
#include "ciorch/expr/expression.hpp"
#include "ciorch/os/platform.hpp"

#include "../commands.hpp"
#include "../settings/settings.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {

void eval(const EvalOptions& options) {
    std::string_view text = trim(options.expression);
    if (text.starts_with("${{") && text.ends_with("}}")) text = text.substr(3, text.size() - 5);
    const expr::Expression expression = value_or_throw(expr::Expression::parse(text));

    // As in a step of a job that has gone well so far, with the current folder as its workspace.
    expr::Scope scope{{}, [](std::string_view function, const expr::Array& arguments) -> expr::Value {
                          if (function == "hashFiles")
                              return builtin::hash_files(arguments, os::current_path(), os::home_folder());
                          return function == "success" || function == "always";
                      }};
    if (!options.context_file.empty()) scope.contexts = read_json_object(options.context_file).members();

    expr::Mentions mentions;
    expression.collect(mentions);
    for (const expr::Reference& reference : mentions.references) {
        const std::string& name = reference.path.front();
        if (scope.contexts.find(name) != nullptr) continue;
        throw Error("unknown context '{}'{}", name,
                    scope.contexts.empty() ? "; give it with --context" : suggest(name, scope.contexts.keys()));
    }
    print(json_text(expression.evaluate(scope).json()));
}

}  // namespace ciorch::cli
