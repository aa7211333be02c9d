#include <algorithm>
#include <unordered_set>

#include "rules.hpp"

namespace ciorch::workflow {
namespace {

void check_step_keys(const YamlNode& step, bool in_parallel, Diagnostics& diagnostics) {
    static const Strings actions{"run", "uses", "wait", "wait-all", "cancel", "parallel"};
    const auto first =
        std::ranges::find_if(step.entries, [&](const auto& each) { return contains(actions, each.key->text); });
    if (first == step.entries.end()) {
        if (lacks(step, "run") && lacks(step, "uses"))
            diagnostics.error(step.position(), "a step needs 'run' or 'uses'");
        return;
    }
    const std::string& action = first->key->text;
    const std::string where = fmt::format("a '{}' step", action);
    for (const std::string& other : actions) {
        if (other != action) forbid(step, {other}, where, diagnostics);
    }
    if (action != "uses") forbid(step, {"with"}, where, diagnostics);
    if (action != "run") forbid(step, {"shell", "working-directory"}, where, diagnostics);
    if (action != "run" && action != "uses")
        forbid(step, {"if", "env", "timeout-minutes", "background"}, where, diagnostics);
    if (action == "parallel") forbid(step, {"name", "id", "continue-on-error"}, where, diagnostics);
    if (in_parallel) forbid(step, {"wait", "wait-all", "cancel"}, "'parallel'", diagnostics);
    if (step["wait-all"].kind == Kind::boolean && !step["wait-all"].to_value().truthy()) {
        diagnostics.error(step["wait-all"].position(), "'wait-all' takes no value, or true");
    }
}

void check_shell(const YamlNode& node, Diagnostics& diagnostics) {
    const Strings known{"BASH", "SH", "PYTHON", "PWSH", "POWERSHELL", "CMD"};
    if (node.text.empty() || node.is_expression() || node.text.contains("{0}") ||
        contains(known, fold_case(trim(node.text))))
        return;
    diagnostics.warning(
        node.position(),
        fmt::format("this step will fail: write '{} {{0}}', where {{0}} stands for the script", node.text));
}

/// The ids of the steps so far.
struct StepIds {
    std::unordered_set<std::string> folded;
    Strings background;
};

void check_step(const YamlNode& step, bool in_parallel, StepIds& ids, Diagnostics& diagnostics) {
    if (step.kind != Kind::object) return;
    check_step_keys(step, in_parallel, diagnostics);
    check_minutes(step["timeout-minutes"], diagnostics);
    check_lossy_numbers(step["with"], diagnostics);
    check_lossy_numbers(step["env"], diagnostics);
    check_uses(step["uses"], diagnostics);
    check_shell(step["shell"], diagnostics);
    for (const char* key : {"wait", "cancel"}) {
        for (const YamlNode* target : step[key].as_list()) {
            if (contains_ignoring_case(ids.background, target->text)) continue;
            diagnostics.error(target->position(), fmt::format("'{}' is not the id of an earlier background step{}",
                                                              target->text, suggest(target->text, ids.background)));
        }
    }
    if (const YamlNode& id = step["id"]; !id.text.empty()) {
        check_id(id, "step", diagnostics);
        if (!ids.folded.insert(fold_case(id.text)).second)
            diagnostics.error(id.position(), fmt::format("step id '{}' is used twice", id.text));
        if (step["background"].to_value().truthy()) ids.background.push_back(id.text);
    }
    for (const YamlNode* inner : step["parallel"].items) check_step(*inner, true, ids, diagnostics);
}

}  // namespace

void check_steps(const YamlNode& list, Diagnostics& diagnostics) {
    StepIds ids;
    for (const YamlNode* step : list.items) check_step(*step, false, ids, diagnostics);
}

}  // namespace ciorch::workflow
