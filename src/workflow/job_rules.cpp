#include <algorithm>
#include <unordered_set>

#include "ciorch/workflow/matrix_rules.hpp"
#include "ciorch/workflow/reports.hpp"
#include "ciorch/workflow/resources.hpp"
#include "ciorch/workflow/uses.hpp"

#include "rules.hpp"

namespace ciorch::workflow {
namespace {

class JobChecker {
public:
    JobChecker(const YamlDocument& document, Diagnostics& diagnostics)
        : document_(document), diagnostics_(diagnostics) {}

    void check_workflow() {
        const YamlNode& root = *document_.root();
        const YamlNode& jobs = root["jobs"];
        if (jobs.kind == Kind::object && jobs.entries.empty()) error(jobs, "'jobs' holds no job");
        check_concurrency(root["concurrency"]);
        check_lossy_numbers(root["env"]);
        for (const auto& [id, job] : jobs.entries) {
            check_id(*id, "job");
            if (job->kind == Kind::object) check_job(*id, *job);
        }
    }

    void check_step_list(const YamlNode& list) {
        for (const YamlNode* step : list.items) check_step(*step, false);
    }

private:
    void error(const YamlNode& node, std::string message) {
        diagnostics_.error(document_.position(node), std::move(message));
    }

    void check_id(const YamlNode& node, std::string_view what) {
        const std::string& id = node.text;
        const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
        const auto is_allowed = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '-'; };
        if (id.empty() || node.is_expression()) return;
        if (!is_letter(id[0]) || !std::ranges::all_of(id, is_allowed) || id.size() >= 100) {
            error(node,
                  fmt::format("'{}' is not a valid {} id: start with a letter or '_', and use fewer than 100 letters, "
                              "digits, '-' and '_'",
                              id, what));
        } else if (id.starts_with("__")) {
            error(node, fmt::format("{} ids that start with '__' are reserved", what));
        }
    }

    void forbid(const YamlNode& mapping, const Strings& keys, std::string_view where) {
        for (const auto& entry : mapping.entries) {
            if (contains(keys, entry.key->text)) {
                error(*entry.key, fmt::format("'{}' is not allowed in {}", entry.key->text, where));
            }
        }
    }

    /// A misspelt key has had its error already.
    static bool lacks(const YamlNode& mapping, const std::string& key) {
        Strings keys;
        for (const auto& entry : mapping.entries) keys.push_back(entry.key->text);
        return !contains(keys, key) && did_you_mean(key, keys).empty();
    }

    void check_job(const YamlNode& id, const YamlNode& job) {
        check_matrix_of(job["strategy"]);
        for (const YamlNode* need : job["needs"].items) {
            const YamlNode& match = (*need)["match"];
            if (match.kind == Kind::array && match.items.empty()) error(match, "'match' names no axis");
        }
        check_concurrency(job["concurrency"]);
        check_lossy_numbers(job["env"]);
        if (job.entry("uses") != nullptr) {
            forbid(job,
                   {"runs-on", "steps", "env", "defaults", "outputs", "timeout-minutes", "cancel-timeout-minutes",
                    "continue-on-error", "container", "services", "environment", "snapshot", "conda", "resources",
                    "priority", "retry", "reports"},
                   "a job that calls a workflow with 'uses'");
            check_uses(job["uses"]);
            return;
        }
        forbid(job, {"with", "secrets"}, "a job without 'uses'");
        if (lacks(job, "runs-on")) error(id, fmt::format("job '{}' needs 'runs-on'", id.text));
        if (job["steps"].items.empty() && (job["steps"].kind == Kind::array || lacks(job, "steps"))) {
            error(id, fmt::format("job '{}' has no steps", id.text));
        }
        if (const YamlEntry* snapshot = job.entry("snapshot")) {
            diagnostics_.warning(document_.position(*snapshot->key),
                                 "'snapshot' has no effect: only GitHub's hosted runners build machine images");
        }
        check_environment(job);
        check_constant(job["priority"], [](const expr::Value& value) { value_or_throw(parse_priority(value)); });
        check_constant(job["retry"], [](const expr::Value& value) { value_or_throw(parse_retry(value)); });
        for (const YamlNode* table : job["reports"]["tables"].items) {
            for (const YamlEntry& metric : (*table)["metrics"].entries)
                check_constant(*metric.value, [&](const expr::Value& rule) { read_metric(metric.key->text, rule); });
        }
        check_constant(job["reports"], read_reports);
        check_minutes(job["timeout-minutes"]);
        check_minutes(job["cancel-timeout-minutes"]);
        step_ids_.clear();
        background_ids_.clear();
        check_step_list(job["steps"]);
    }

    void check_minutes(const YamlNode& node) {
        const bool positive = node.to_value().to_number() > 0;
        if (node.kind == Kind::number && !positive) error(node, "a timeout must be above 0");
    }

    /// `read` throws Error. It is not asked once there are errors, since it would repeat those of the shape.
    void check_constant(const YamlNode& node, const std::function<void(const expr::Value&)>& read) {
        if (node.kind == Kind::null || diagnostics_.has_errors()) return;
        try {
            if (const Template value{node.to_value()}; value.is_constant()) read(value.source);
        } catch (const Error& problem) {
            error(node, problem.what());
        }
    }

    void check_concurrency(const YamlNode& node) {
        if (node["queue"].text == "max" && node["cancel-in-progress"].kind == Kind::boolean &&
            node["cancel-in-progress"].to_value().truthy()) {
            error(node["queue"], "'queue: max' cannot go with 'cancel-in-progress: true'");
        }
    }

    void check_matrix_of(const YamlNode& strategy) {
        const YamlEntry* matrix = strategy.entry("matrix");
        if (matrix == nullptr) return;
        check_lossy_numbers(*matrix->value);
        const bool is_thinned = strategy.entry("where") != nullptr || strategy.entry("sample") != nullptr;
        for (auto& problem : check_matrix(matrix->value->to_value(), false, is_thinned)) {
            const YamlEntry* culprit = matrix->value->entry(problem.key);
            error(*(culprit == nullptr ? matrix : culprit)->key, std::move(problem.message));
        }
    }

    void check_environment(const YamlNode& job) {
        const YamlNode& container = job["container"];
        if (container.kind == Kind::object && container.entry("build") == nullptr && lacks(container, "image"))
            error(container, "'container' needs 'image' or 'build'");
        if (container.entry("image") != nullptr) forbid(container, {"build"}, "a container with 'image'");
        check_lossy_numbers(container["build"]);
        const YamlNode& conda = job["conda"];
        if (conda.kind == Kind::object && lacks(conda, "packages") && lacks(conda, "file"))
            error(conda, "'conda' needs 'packages' or 'file'");
        for (const auto& [key, value] : job["resources"].entries) {
            if (!value->is_scalar() || has_expression(value->text) || has_expression(key->text)) continue;
            try {
                Resources ignored;
                set_resource(ignored, key->text, value->to_value());
            } catch (const Error& problem) {
                if (!diagnostics_.has_errors()) error(*value, problem.what());
            }
        }
    }

    void check_lossy_numbers(const YamlNode& node) {
        for (const YamlNode* item : node.items) check_lossy_numbers(*item);
        for (const auto& entry : node.entries) check_lossy_numbers(*entry.value);
        if (node.kind != Kind::number || !node.text.contains('.') || !node.text.ends_with('0')) return;
        if (node.text.find_first_not_of("0123456789.") != std::string::npos) return;
        diagnostics_.warning(document_.position(node),
                             fmt::format("{0} is read as the number {1}; write '{0}' to keep it", node.text,
                                         node.to_value().to_string()));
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

    void check_uses(const YamlNode& node) {
        if (node.text.empty() || node.is_expression()) return;
        if (const auto uses = Uses::parse(node.text); !uses) error(node, uses.error());
    }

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

    const YamlDocument& document_;
    Diagnostics& diagnostics_;
    std::unordered_set<std::string> step_ids_;
    Strings background_ids_;
};

}  // namespace

void check_jobs(const YamlDocument& document, Diagnostics& diagnostics) {
    JobChecker(document, diagnostics).check_workflow();
}

void check_steps(const YamlDocument& document, const YamlNode& list, Diagnostics& diagnostics) {
    JobChecker(document, diagnostics).check_step_list(list);
}

}  // namespace ciorch::workflow
