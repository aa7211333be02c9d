#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "command_files.hpp"
#include "step_context.hpp"

namespace ciorch::runner {

enum class Phase : std::uint8_t { pre, main, post };

struct Outcome {
    /// Before and after `continue-on-error`.
    Conclusion outcome = Conclusion::skipped;
    Conclusion conclusion = Conclusion::skipped;
    workflow::Pairs outputs;
    /// Of a failure; not masked.
    std::string cause;
};

/// All that a process gets in `scope`. A container has none of the machine's.
StringMap variables_of_process(const StepContext& context, const expr::Scope& scope, bool for_container);

/// One phase of one script or action step, from its condition to its outcome. Nothing here throws but AgentGone.
class StepRun {
public:
    /// Evaluates the step's `env`, name and condition.
    StepRun(Task& task, Phase phase, StepContext context);
    StepRun(const StepRun&) = delete;
    StepRun& operator=(const StepRun&) = delete;

    const std::string& name() const { return name_; }
    const StepContext& context() const { return context_; }
    bool is_skipped() const { return is_skipped_; }
    StopToken& stop_token() { return stop_token_; }
    void log_to(std::shared_ptr<StepLog> log) { context_.log = std::move(log); }

    Outcome run();

private:
    const workflow::Condition& condition() const;
    expr::Scope make_scope() const;
    bool is_still_wanted() const;
    /// These throw Error, or set `cause_` when the log has the cause already.
    void execute();
    void run_script();
    void run_action();
    void run_javascript(const expr::Object& inputs);
    void run_builtin(const expr::Object& inputs);
    void run_container(const expr::Object& inputs);
    protocol::ContainerStep describe_container(const expr::Object& inputs) const;
    void add_action_variables(const expr::Object& inputs, StringMap& variables) const;
    void run_composite(const expr::Object& inputs);
    void run_inner_steps(const StepContext& inside, Phase phase, bool& has_failed);
    expr::Object evaluate_inputs() const;
    void queue_post();

    void record_failed_step(const Outcome& outcome) const;

    StringMap process_variables(bool for_container = false) const {
        return variables_of_process(context_, scope_, for_container);
    }
    std::shared_ptr<Commands> make_commands(const StringMap& variables) const;
    void run_process(const os::Command& command);
    void apply_effects(Effects& effects, os::ExitStatus status);

    Task& task_;
    Phase phase_;
    StepContext context_;
    StopToken stop_token_;
    CommandFiles files_;
    workflow::Pairs own_env_;
    expr::Scope scope_;
    std::string name_;
    /// Of a script, as in FailedStep.
    Path folder_;
    bool logs_in_ = false;
    bool is_skipped_ = false;
    /// From the constructor, for run() to report.
    std::optional<std::string> early_error_;
    workflow::Pairs outputs_;
    std::optional<std::string> cause_;
};

/// Makes the outcome visible as `steps.ID`.
void publish(const Frame& frame, const Task& task, const Outcome& outcome);
/// Whether the task's action, or one nested in it, has a `pre` script.
bool has_pre(const Task& task);

}  // namespace ciorch::runner
