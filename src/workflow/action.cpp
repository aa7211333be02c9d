#include "ciorch/workflow/action.hpp"

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/units.hpp"

#include "model_reader.hpp"
#include "rules.hpp"
#include "schema.hpp"

namespace ciorch::workflow {
namespace {

using namespace shapes;

Shape loose(std::vector<Field> fields) {
    Shape shape = nothing() | record(std::move(fields));
    shape.ignores_other_keys = true;
    return shape;
}

Shape action_shape() {
    const Strings for_outputs{"github", "inputs", "strategy", "matrix", "steps", "job", "runner", "env"};
    Strings for_steps = for_outputs;
    for_steps.emplace_back("hashFiles");
    const Strings for_defaults{"github", "strategy", "matrix", "job", "runner", "hashFiles"};

    std::vector<Field> step{{"if", condition(for_steps)}, {"shell", with_expressions(for_steps, nonempty())}};
    for (const char* key : {"timeout-minutes", "background", "wait", "wait-all", "cancel", "parallel"}) {
        step.push_back({key, refused(fmt::format("'{}' is not allowed in a composite action", key))});
    }
    return loose({
        {"inputs", nothing() | map_of(loose({{"default", with_expressions(for_defaults, text())}}))},
        {"outputs", nothing() | map_of(loose({{"value", with_expressions(for_outputs, text())}}))},
        {"runs",
         loose({{"using", nonempty(), true},
                {"steps", list_of(common_step_shape(for_steps) | record(std::move(step)))},
                {"main", nonempty()},
                {"pre", nonempty()},
                {"post", nonempty()},
                {"image", nonempty()},
                {"entrypoint", text()},
                {"pre-entrypoint", text()},
                {"post-entrypoint", text()},
                {"args", with_expressions(for_outputs, nothing() | list_of(text()))},
                {"env", with_expressions(for_outputs, nothing() | map_of(text()))},
                {"pre-if", condition(for_steps)},
                {"post-if", condition(for_steps)}}),
         true},
    });
}

void read_kind(const YamlNode& runs, Action& action, Diagnostics& diagnostics) {
    const std::string kind = fold_case(runs["using"].text);
    const auto require = [&](const YamlNode& holder, std::string_view key, std::string_view what) {
        if (holder.entry(key) == nullptr) diagnostics.error(holder.position(), fmt::format("{} needs '{}'", what, key));
    };
    if (kind == "COMPOSITE") {
        require(runs, "steps", "a composite action");
        forbid(runs, {"pre", "post"}, "a composite action", diagnostics);
        for (const YamlNode* step : runs["steps"].items) {
            if (step->entry("run") != nullptr) require(*step, "shell", "a 'run' step of a composite action");
        }
    } else if (kind == "DOCKER") {
        action.kind = Action::Kind::container;
        require(runs, "image", "a container action");
        action.image = runs["image"].text;
        action.arguments = read_template(runs["args"]);
        action.env = read_template(runs["env"]);
        action.pre = runs["pre-entrypoint"].text;
        action.main = runs["entrypoint"].text;
        action.post = runs["post-entrypoint"].text;
    } else if (const auto version = kind.starts_with("NODE") ? parse_count(kind.substr(4)) : failed("")) {
        action.kind = Action::Kind::javascript;
        action.node_version = static_cast<unsigned>(*version);
        require(runs, "main", "a JavaScript action");
    } else {
        diagnostics.error(
            runs.position(),
            fmt::format("'runs.using' is '{}'; expected composite, docker, node20 or node24", runs["using"].text));
    }
}

Action read_action(const YamlNode& root, Diagnostics& diagnostics) {
    static const Shape shape = action_shape();
    check_shape(root, shape, diagnostics, [](const ExpressionSite&) {});
    const YamlNode& runs = root["runs"];
    check_steps(runs["steps"], diagnostics);

    Action action{.steps = read_steps(runs["steps"]),
                  .outputs = read_outputs(root["outputs"]),
                  .pre = runs["pre"].text,
                  .main = runs["main"].text,
                  .post = runs["post"].text};
    if (!diagnostics.has_errors()) read_kind(runs, action, diagnostics);
    if (runs.entry("pre-if") != nullptr) action.pre_condition = read_condition(runs["pre-if"]);
    if (runs.entry("post-if") != nullptr) action.post_condition = read_condition(runs["post-if"]);
    for (const auto& [name, input] : root["inputs"].entries) {
        action.inputs.push_back({name->text, read_template((*input)["default"]), (*input)["deprecationMessage"].text});
    }
    return action;
}

}  // namespace

Result<Action> load_action(std::string_view name, std::string_view bytes) {
    if (bytes.size() > largest_file)
        return failed("{} is larger than the limit of {}", name, format_size(largest_file));
    Diagnostics diagnostics;
    const YamlDocument document(decode_text_file(bytes), diagnostics);
    Action action = document.root() == nullptr ? Action() : read_action(*document.root(), diagnostics);
    Strings errors;
    for (const auto& [position, severity, message] : diagnostics.all()) {
        if (severity == Severity::error)
            errors.push_back(fmt::format("{}:{}:{}: {}", name, position.line, position.column, message));
    }
    if (!errors.empty()) return std::unexpected(join(errors, "\n"));
    return action;
}

}  // namespace ciorch::workflow
