#include "ciorch/runner/runner.hpp"

#include <algorithm>

#include "ciorch/environment/tool_cache.hpp"

#include "background.hpp"
#include "failed_step_file.hpp"
#include "progress_tracker.hpp"
#include "provision.hpp"
#include "reports.hpp"
#include "shards/job_shard.hpp"
#include "token_renewal.hpp"

namespace ciorch::runner {
namespace {

using workflow::StepKind;

/// GitHub's limit.
constexpr std::size_t largest_output = std::size_t{1} << 20U;

/// An action of the workspace is not known before its step runs.
bool may_run_container(const Task& task) {
    if (task.is_left_out) return false;
    const bool is_one =
        task.step->kind == StepKind::uses &&
        (task.action ? task.action->definition.kind == workflow::Action::Kind::container
                     : builtin::find(value_or_throw(workflow::Uses::parse(task.step->uses))) == nullptr);
    return is_one || std::ranges::any_of(task.inner, may_run_container);
}

/// A job as its phases.
class JobRun {
public:
    explicit JobRun(Job& job)
        : job_(job), body_(*job.assignment.body), root_(job), reporter_(job), background_(context_, reporter_) {}

    protocol::JobResult run() {
        StringMap outputs;
        std::optional<protocol::ReportSummary> reports;
        if (attempt([&] { set_up(); })) {
            run_steps();
            background_.finish();
            if (body_.reports.is_set()) reports = collect_reports(context_in(context_.frame), reporter_);
            if (job_.assignment.shard.is_set()) attempt([&] { finish_shard(context_); });
            run_posts();
            attempt([&] { outputs = evaluate_outputs(); });
            if (job_.has_failed() && !job_.layout.containers["services"].members().empty())
                attempt([&] { print_service_logs(); });
        }
        if (const std::size_t survivors = job_.processes.kill_remaining(); survivors > 0) {
            context_.log->warning(fmt::format("{} of the job's processes could not be ended", survivors));
        }
        if (job_.has_failed() || job_.is_cancelled()) {
            save_failed_step(context_);
            progress_.save_failure();
        } else {
            job_.files.release(job_.event_path());
        }
        protocol::JobResult result = job_.result();
        result.outputs = std::move(outputs);
        result.reports = std::move(reports);
        return result;
    }

private:
    bool attempt(const std::function<void()>& phase) {
        try {
            phase();
            return true;
        } catch (const std::exception& error) {
            if (!job_.is_cancelled()) context_.log->error(error.what());
            job_.fail(error.what());
            return false;
        }
    }

    void set_up() {
        if (job_.layout.isolation == protocol::Isolation::base)
            job_.cached_tools = environment::ToolCache::entries_in(job_.layout.tool_cache);
        root_.evaluate_env();
        const expr::Scope scope = context_.scope();
        for (const workflow::Template* defaults : {&body_.workflow_defaults, &body_.defaults}) {
            for (const auto& [key, value] : defaults->pairs(scope)) job_.run_defaults.set(key, value);
        }
        StopToken stop_token(context_.stop_token, [] { return false; });
        const TaskLoader::LoadContext load{context_.log, stop_token, scope};
        const std::optional<Progress>& start = job_.resume.start;
        if (start) progress_.restore_files(*start);
        tasks_ = actions_.loader.plan(body_.steps, nullptr, 0, load);
        if (start) {
            progress_.restore_steps(*start, load);
            return;
        }
        if (job_.assignment.shard.is_set()) set_up_shard(job_);
        job_.may_share_checkout = job_.layout.can_share_checkout && std::ranges::none_of(tasks_, may_run_container);
        if (job_.layout.provides_conda) provide_base_conda(context_, job_.base_variables(), stop_token);
        provide_job_conda(context_, stop_token);
    }

    void run_steps() {
        const std::optional<Progress>& start = job_.resume.start;
        if (!start) std::ranges::for_each(tasks_, [&](Task& task) { run_pre(task); });
        for (std::size_t step = start ? start->step : 0; step < tasks_.size(); ++step) {
            progress_.reach(step);
            run_main(tasks_[step]);
        }
        progress_.reach(tasks_.size());
    }

    void print_service_logs() {
        context_.log->heading("The logs of the services");
        StopToken stop_token(context_.stop_token, [] { return false; });
        job_.perform(Job::starter([&] { job_.host_services.print_service_logs(); }), context_.log, stop_token);
    }

    StepContext context_in(Frame frame) const {
        return {job_,
                context_.actions,
                std::move(frame),
                context_.variables,
                context_.stop_token,
                job_.has_failed(),
                std::make_shared<StepLog>(job_.log)};
    }

    void run_step(Task& task, Phase phase, Frame frame) {
        token_.renew_if_due(context_);
        StepRun step(task, phase, context_in(std::move(frame)));
        const Outcome outcome = reporter_.run(step, phase == Phase::main ? task.step->id : "");
        if (phase == Phase::main) publish(context_.frame, task, outcome);
        fail_job_if_failed(job_, step.name(), outcome);
    }

    void run_pre(Task& task) {
        if (has_pre(task)) run_step(task, Phase::pre, context_.frame);
        if (task.step->kind != StepKind::parallel) return;
        for (Task& inner : task.inner) run_pre(inner);
    }

    void run_main(Task& task) {
        const workflow::Step& step = *task.step;
        if (step.kind == StepKind::parallel || step.background) token_.renew_if_due(context_);
        if (step.kind == StepKind::parallel) {
            for (Task& inner : task.inner) background_.start(inner);
            const auto is_inner = [&](const Task& each) {
                return std::ranges::any_of(task.inner, [&](const Task& inner) { return &inner == &each; });
            };
            fail_job_if_failed(job_, "In parallel", background_.wait(is_inner));
        } else if (step.kind != StepKind::run && step.kind != StepKind::uses) {
            run_control(task);
        } else if (step.background) {
            background_.start(task);
        } else {
            run_step(task, Phase::main, context_.frame);
        }
    }

    /// `wait`, `wait-all` and `cancel` run whatever has happened before.
    void run_control(const Task& task) {
        const workflow::Step& step = *task.step;
        const auto is_target = [&](const Task& each) {
            return std::ranges::any_of(step.targets,
                                       [&](const auto& id) { return equals_ignoring_case(id, each.step->id); });
        };
        const StepContext context = context_in(context_.frame);
        const std::string name = name_of_step(step, context.scope());
        protocol::StepReport report = reporter_.begin(step.id, name, *context.log);
        Outcome outcome{Conclusion::success, Conclusion::success};
        if (step.kind == StepKind::cancel) {
            background_.cancel(is_target);
        } else {
            outcome = step.kind == StepKind::wait ? background_.wait(is_target) : background_.wait_for_rest();
        }
        attempt([&] {
            if (step.continue_on_error.boolean(context.scope()).value_or(false))
                outcome.conclusion = Conclusion::success;
        });
        reporter_.end(std::move(report), outcome, context);
        publish(context_.frame, task, outcome);
        fail_job_if_failed(job_, name, outcome);
    }

    void run_posts() {
        while (!actions_.posts.empty()) {
            QueuedPost post = std::move(actions_.posts.back());
            actions_.posts.pop_back();
            run_step(*post.task, Phase::post, std::move(post.frame));
        }
    }

    StringMap evaluate_outputs() {
        StringMap outputs;
        if (!body_.outputs.is_set() && !body_.environment_url.is_set()) return outputs;
        const expr::Scope scope = context_.scope();
        for (auto& [name, value] : body_.outputs.pairs(scope)) {
            if (value.size() > largest_output)
                throw Error("the output '{}' is larger than the limit of {}", name, format_size(largest_output));
            if (job_.log.masker().occurs_in(value)) {
                context_.log->warning(fmt::format("the output '{}' is dropped, since it holds a secret", name));
            } else if (!value.empty()) {
                outputs[name] = std::move(value);
            }
        }
        if (const std::string url = body_.environment_url.text(scope); !url.empty()) {
            context_.log->annotate(
                {"notice", fmt::format("the environment {} is at {}", job_.assignment.environment, url)});
        }
        return outputs;
    }

    Job& job_;
    const workflow::JobBody& body_;
    RootContext root_;
    ActionRuntime& actions_ = root_.actions;
    StepContext& context_ = root_.context;
    StepReporter reporter_;
    std::vector<Task> tasks_;
    Background background_;
    ProgressTracker progress_{context_, tasks_, reporter_, background_};
    TokenRenewal token_{job_.assignment};
};

}  // namespace

protocol::JobResult run_job(const RunnerContext& context, protocol::JobChannel& channel) {
    Job job(context, channel);
    JobRun run(job);
    protocol::JobResult result{Conclusion::cancelled};
    try {
        result = run.run();
    } catch (const AgentGone&) {
        job.processes.abort_steps();
    } catch (const std::exception& error) {
        job.processes.abort_steps();
        result = {Conclusion::failure, error.what()};
    }
    result.reason = job.log.masker().mask(result.reason);
    return result;
}

}  // namespace ciorch::runner
