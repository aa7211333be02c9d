#include "step_context.hpp"

#include "ciorch/builtin/hash_files.hpp"

namespace ciorch::runner {
namespace {

std::string_view status_of(bool is_stopped, bool has_failed) {
    if (is_stopped) return "cancelled";
    return has_failed ? "failure" : "success";
}

}  // namespace

RootContext::RootContext(Job& job)
    : actions{TaskLoader(job), NodeFinder(value_of(job.base_variables(), "HOME")),
              ArtifactSubjects(job.matchers.paths())},
      context{job,
              actions,
              {},
              variables,
              job.processes.job_stop_token(),
              job.has_failed(),
              std::make_shared<StepLog>(job.log)} {}

void RootContext::evaluate_env() {
    const workflow::JobBody& body = *context.job.assignment.body;
    for (const workflow::Template* env : {&body.workflow_env, &body.env}) {
        if (env->is_set()) variables.set(env->pairs(context.scope()));
    }
}

expr::Object StepContext::env() const {
    expr::Object all = variables.env();
    for (const auto& [name, value] : frame.env) all.set(name, value);
    return all;
}

expr::Scope StepContext::scope() const {
    return scope(job.contexts().find("github")->members(), env());
}

expr::Scope StepContext::scope(expr::Object github, expr::Object env) const {
    const auto status = [this] { return status_of(stop_token.reason() != Stop::none, has_failed); };
    expr::Scope scope{
        job.contexts(), [this, status](std::string_view function, const expr::Array& arguments) -> expr::Value {
            if (function == "hashFiles")
                return builtin::hash_files(arguments, job.layout.workspace, value_of(job.base_variables(), "HOME"));
            if (function == "cancelled") return job.is_cancelled();
            return function == "always" || function == status();
        }};
    if (!frame.inputs.is_null()) {
        scope.contexts.set("inputs", frame.inputs);
        github.set("action_status", status());
    }
    scope.contexts.set("github", std::move(github));
    scope.contexts.set("env", std::move(env));
    scope.contexts.set("steps", expr::Value(std::shared_ptr<const expr::Object>(frame.steps)));
    expr::Object about_job(job.assignment.contexts["job"].members(), 1);
    about_job.set("status", status_of(job.is_cancelled(), job.has_failed()));
    for (const auto& [name, value] : job.layout.containers.members()) about_job.set(name, value);
    scope.contexts.set("job", std::move(about_job));
    return scope;
}

}  // namespace ciorch::runner
