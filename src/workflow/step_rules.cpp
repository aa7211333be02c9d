#include <algorithm>
#include <unordered_set>

#include "node_checker.hpp"
#include "rules.hpp"

namespace ciorch::workflow {
namespace {

/// Is given the steps of one list, in their order.
class StepChecker : NodeChecker {
public:
    using NodeChecker::NodeChecker;

    void check_step(const YamlNode& step, bool in_parallel) {
        if (step.kind != Kind::object) return;
        check_step_keys(step, in_parallel);
        check_minutes(step["timeout-minutes"]);
        check_lossy_numbers(step["with"]);
        check_lossy_numbers(step["env"]);
        check_uses(step["uses"]);
        check_shell(step["shell"]);
        for (const char* key : {"wait", "cancel"}) {
            for (const YamlNode* target : step[key].as_list()) {
                const auto is_target = [&](const std::string& id) { return equals_ignoring_case(id, target->text); };
                if (std::ranges::any_of(background_ids_, is_target)) continue;
                error(*target, fmt::format("'{}' is not the id of an earlier background step{}", target->text,
                                           suggest(target->text, background_ids_)));
            }
        }
        if (const YamlNode& id = step["id"]; !id.text.empty()) {
            check_id(id, "step");
            if (!step_ids_.insert(fold_case(id.text)).second)
                error(id, fmt::format("step id '{}' is used twice", id.text));
            if (step["background"].to_value().truthy()) background_ids_.push_back(id.text);
        }
        for (const YamlNode* inner : step["parallel"].items) check_step(*inner, true);
    }

private:
    void check_step_keys(const YamlNode& step, bool in_parallel) {
        static const Strings actions{"run", "uses", "wait", "wait-all", "cancel", "parallel"};
        const auto first =
            std::ranges::find_if(step.entries, [&](const auto& each) { return contains(actions, each.key->text); });
        if (first == step.entries.end()) {
            if (lacks(step, "run") && lacks(step, "uses")) error(step, "a step needs 'run' or 'uses'");
            return;
        }
        const std::string& action = first->key->text;
        const std::string where = fmt::format("a '{}' step", action);
        for (const std::string& other : actions) {
            if (other != action) forbid(step, {other}, where);
        }
        if (action != "uses") forbid(step, {"with"}, where);
        if (action != "run") forbid(step, {"shell", "working-directory"}, where);
        if (action != "run" && action != "uses") forbid(step, {"if", "env", "timeout-minutes", "background"}, where);
        if (action == "parallel") forbid(step, {"name", "id", "continue-on-error"}, where);
        if (in_parallel) forbid(step, {"wait", "wait-all", "cancel"}, "'parallel'");
        if (step["wait-all"].kind == Kind::boolean && !step["wait-all"].to_value().truthy()) {
            error(step["wait-all"], "'wait-all' takes no value, or true");
        }
    }

    void check_shell(const YamlNode& node) {
        const Strings known{"BASH", "SH", "PYTHON", "PWSH", "POWERSHELL", "CMD"};
        if (node.text.empty() || node.is_expression() || node.text.contains("{0}") ||
            contains(known, fold_case(trim(node.text))))
            return;
        diagnostics_.warning(
            document_.position(node),
            fmt::format("this step will fail: write '{} {{0}}', where {{0}} stands for the script", node.text));
    }

    std::unordered_set<std::string> step_ids_;
    Strings background_ids_;
};

}  // namespace

void check_steps(const YamlDocument& document, const YamlNode& list, Diagnostics& diagnostics) {
    StepChecker checker(document, diagnostics);
    for (const YamlNode* step : list.items) checker.check_step(*step, false);
}

}  // namespace ciorch::workflow
