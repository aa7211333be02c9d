#include <algorithm>

#include "ciorch/builtin/conda.hpp"
#include "ciorch/os/platform.hpp"

#include "gpu_variable.hpp"
#include "hints.hpp"
#include "provision.hpp"
#include "shards/job_shard.hpp"
#include "shell.hpp"
#include "step_run.hpp"

namespace ciorch::runner {
namespace {

void export_context(StringMap& variables, std::string_view prefix, const expr::Value& context) {
    constexpr auto withheld =
        std::to_array<std::string_view>({"token", "event", "repositoryUrl", "secret_source", "action_status"});
    for (const auto& [name, value] : context.members()) {
        const bool is_withheld = std::ranges::find(withheld, name) != withheld.end();
        if (value.is_scalar() && !is_withheld)
            variables.insert_or_assign(fold_case(name).insert(0, prefix), value.to_string());
    }
}

}  // namespace

StringMap variables_of_process(const StepContext& context, const expr::Scope& scope, bool for_container) {
    StringMap variables = for_container ? context.job.assignment.env : context.job.base_variables();
    for (const auto& [name, value] : scope.contexts.find("env")->members())
        os::set_variable(variables, name, value.string());
    if (for_container) {
        variables.emplace("CI", "true");
    } else {
        variables["PATH"] = context.variables.path(variables["PATH"]);
        keep_to_own_gpus(context, variables);
        if (context.job.assignment.shard.is_set()) add_shard_variables(context.job, variables);
        if (builtin::has_login_script(variables))
            variables["CIORCH_PATH"] = variables["PATH"];  // for login shells to get back
    }
    variables["GITHUB_ACTIONS"] = "true";
    export_context(variables, "GITHUB_", *scope.contexts.find("github"));
    export_context(variables, "RUNNER_", *scope.contexts.find("runner"));
    return variables;
}

std::shared_ptr<Commands> StepRun::make_commands(const StringMap& variables) const {
    const bool allows_unsecure = equals_ignoring_case(value_of(variables, "ACTIONS_ALLOW_UNSECURE_COMMANDS"), "true");
    return std::make_shared<Commands>(context_.log, context_.job.matchers, allows_unsecure);
}

void StepRun::run_script() {
    const workflow::Step& step = *task_.step;
    const auto setting = [&](const workflow::Template& own, std::string_view key) {
        const std::string text = own.text(scope_);
        const expr::Value* fallback = task_.holder == nullptr ? context_.job.run_defaults.find(key) : nullptr;
        return text.empty() && fallback != nullptr ? fallback->to_string() : text;
    };
    const std::string text = step.run.text(scope_);
    if (builtin::mentions_conda(text) && provide_base_conda(context_, process_variables(), stop_token_))
        scope_ = make_scope();
    folder_ = context_.job.layout.workspace / setting(step.working_directory, "working-directory");
    os::Command command{.env = process_variables(), .folder = folder_};
    if (context_.job.assignment.shard.is_set()) keep_step_whole(step, command.env);
    // As on GitHub, the shell is looked for without regard to a PATH that `env` sets.
    ScriptCommand script = prepare_script(setting(step.shell, "shell"), text, context_.job.new_stem(),
                                          context_.variables.path(value_of(context_.job.base_variables(), "PATH")));
    logs_in_ = builtin::has_login_script(command.env) && is_login_shell(script);
    if (logs_in_) script.content.insert(0, builtin::login_preamble());
    warn_of_gpu_indices(context_, text);
    command.argv = std::move(script.argv);
    command.raw_arguments = std::move(script.raw_arguments);
    context_.job.files.make(script.file, script.content);
    run_process(command);
    context_.job.files.release(script.file);
}

void StepRun::run_process(const os::Command& command) {
    files_.create(context_.actions.subjects);
    const auto commands = make_commands(command.env);
    const os::ExitStatus status = context_.job.processes.run(
        [&](os::Outputs outputs) { return os::spawn(command, outputs); }, commands, stop_token_);
    files_.collect(commands->effects(), context_.actions.subjects, *context_.log);
    apply_effects(commands->effects(), status);
}

void StepRun::apply_effects(Effects& effects, os::ExitStatus status) {
    context_.variables.apply(effects, *context_.log);
    outputs_ = std::move(effects.outputs);
    for (auto& [name, value] : effects.state) task_.state[name] = std::move(value);
    if (!effects.summary.empty()) *context_.summary += (context_.summary->empty() ? "" : "\n") + effects.summary;
    if (stop_token_.reason() != Stop::none || (status.ok() && !effects.failed)) return;
    if (const auto hint = failure_hint(context_.job.layout, process_variables(), task_.step->run.source.string(),
                                       context_.log->tail());
        !hint.empty() && !status.ok())
        throw Error("{}; {}", status.describe(), hint);
    // An action has said why it fails; a script's last error may be about anything.
    if (!status.ok() && (!task_.action || effects.last_error.empty())) throw Error("{}", status.describe());
    cause_ = effects.last_error;
}

}  // namespace ciorch::runner
