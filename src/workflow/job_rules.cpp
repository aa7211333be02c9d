#include "ciorch/workflow/matrix_rules.hpp"
#include "ciorch/workflow/reports.hpp"
#include "ciorch/workflow/resources.hpp"

#include "node_checker.hpp"
#include "rules.hpp"

namespace ciorch::workflow {
namespace {

class JobChecker : NodeChecker {
public:
    using NodeChecker::NodeChecker;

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

private:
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
        check_steps(document_, job["steps"], diagnostics_);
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
        const bool is_reduced = strategy.entry("where") != nullptr || strategy.entry("sample") != nullptr;
        for (auto& problem : check_matrix(matrix->value->to_value(), false, is_reduced)) {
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
};

}  // namespace

void check_jobs(const YamlDocument& document, Diagnostics& diagnostics) {
    JobChecker(document, diagnostics).check_workflow();
}

}  // namespace ciorch::workflow
