// The course of a step. What is particular to processes is in step_process.cpp, and to actions in step_action.cpp.

#include "step_run.hpp"

#include "provision.hpp"

namespace ciorch::runner {

StepRun::StepRun(Task& task, Phase phase, StepContext context)
    : task_(task),
      phase_(phase),
      context_(std::move(context)),
      stop_token_(context_.stop_token, [this] { return is_still_wanted(); }),
      files_(context_.job.new_stem(), context_.job.files),
      scope_(make_scope()) {
    try {
        if (!task_.is_left_out && task_.step->env.is_set()) {
            own_env_ = task_.step->env.pairs(scope_);
            scope_ = make_scope();
        }
    } catch (const std::exception& error) {
        // As on GitHub, it fails the step whatever the condition, which may read `env`. A `pre` comes before the steps
        // whose outputs `env` may need.
        if (phase_ != Phase::pre) early_error_ = error.what();
    }
    name_ = name_of_step(*task_.step, scope_);
    try {
        is_skipped_ = task_.is_left_out || context_.actions.loader.is_left_out(name_) ||
                      (!early_error_ && !condition().holds(scope_));
    } catch (const std::exception& error) {
        early_error_ = error.what();
    }
    if (phase_ != Phase::main) name_.insert(0, phase_ == Phase::pre ? "Pre " : "Post ");
}

const workflow::Condition& StepRun::condition() const {
    if (phase_ == Phase::main) return task_.step->condition;
    return phase_ == Phase::pre ? task_.action->definition.pre_condition : task_.action->definition.post_condition;
}

expr::Scope StepRun::make_scope() const {
    constexpr std::size_t added_here = 10;
    expr::Object github(context_.job.contexts().find("github")->members(), added_here);
    github.set("action", task_.handle);
    if (task_.holder != nullptr) github.set("action_path", system_spelling(task_.holder->folder));
    const LoadedAction* nearest = task_.action ? task_.action.get() : task_.holder;
    github.set("action_repository", nearest == nullptr ? "" : nearest->uses.repository);
    github.set("action_ref", nearest == nullptr ? "" : nearest->uses.ref);
    for (const char* name : CommandFiles::names)
        github.set(name, is_windows ? system_spelling(files_.path(name)) : files_.path(name));
    expr::Object env = context_.env();
    for (const auto& [name, value] : own_env_) env.set(name, value);
    return context_.scope(std::move(github), std::move(env));
}

bool StepRun::is_still_wanted() const {
    try {
        return condition().holds(make_scope());
    } catch (const std::exception&) {
        return false;
    }
}

void StepRun::execute() {
    // Earlier steps' files may hold secrets, which an upload of the job's folder would take along.
    context_.job.files.empty_released();
    if (early_error_) throw Error("{}", *early_error_);
    auto minutes = task_.step->timeout_minutes.number(scope_);
    if (minutes && *minutes <= 0) minutes.reset();  // no limit, as on GitHub; an optional number input is 0
    if (minutes) stop_token_.limit(from_minutes(*minutes));
    if (stop_token_.check() == Stop::none) task_.step->kind == workflow::StepKind::run ? run_script() : run_action();
    if (minutes && stop_token_.reason() == Stop::timed_out)
        throw Error("timed out after {}", format_duration(from_minutes(*minutes)));
}

Outcome StepRun::run() {
    if (is_skipped_) return {};
    const bool had_no_failed_step = !context_.job.failed_step;
    try {
        execute();
    } catch (const std::exception& error) {
        cause_ = error.what();
        if (stop_token_.reason() == Stop::none || stop_token_.reason() == Stop::timed_out) context_.log->error(*cause_);
    }
    Outcome result{cause_ ? Conclusion::failure : Conclusion::success, {}, std::move(outputs_), cause_.value_or("")};
    if (stop_token_.reason() == Stop::cancelled || stop_token_.reason() == Stop::dismissed)
        result.outcome = Conclusion::cancelled;
    result.conclusion = result.outcome;
    try {
        if (result.outcome == Conclusion::failure && task_.step->continue_on_error.boolean(scope_).value_or(false)) {
            result.conclusion = Conclusion::success;
        }
    } catch (const std::exception& error) {
        context_.log->error(error.what());
    }
    keep_cached_tools(context_, result.outcome == Conclusion::success, stop_token_);
    if (had_no_failed_step) record_failed_step(result);
    return result;
}

/// The first step that fails counts, so of a composite action it is an inner one, unless the failure is allowed by
/// continue-on-error.
void StepRun::record_failed_step(const Outcome& outcome) const {
    std::optional<FailedStep>& failed_step = context_.job.failed_step;
    if (outcome.conclusion == Conclusion::success || stop_token_.reason() == Stop::dismissed) {
        if (!task_.inner.empty()) failed_step.reset();
    } else if (!failed_step) {
        failed_step = {name_, folder_, variables_of_process(context_, make_scope(), false), {}, logs_in_};
    }
}

void publish(const Frame& frame, const Task& task, const Outcome& outcome) {
    if (task.step->id.empty()) return;
    expr::Object outputs;
    for (const auto& [name, value] : outcome.outputs) outputs.set(name, value);
    frame.steps->set(task.step->id, expr::Object{{"outputs", std::move(outputs)},
                                                 {"outcome", name_of(outcome.outcome)},
                                                 {"conclusion", name_of(outcome.conclusion)}});
}

}  // namespace ciorch::runner
