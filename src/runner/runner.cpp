#include "ciorch/runner/runner.hpp"

#include <algorithm>

#include "ciorch/environment/tool_cache.hpp"

#include "background.hpp"
#include "provision.hpp"
#include "reports.hpp"
#include "scene_file.hpp"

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
        : job_(job), body_(*job.assignment.body), own_(job), reporter_(job), background_(place_, reporter_) {}

    protocol::JobResult run() {
        StringMap outputs;
        std::optional<protocol::ReportSummary> reports;
        if (attempt([&] { set_up(); })) {
            for (Task& task : tasks_) run_pre(task);
            for (Task& task : tasks_) run_main(task);
            background_.finish();
            if (body_.reports.is_set()) reports = collect_reports(place_in(place_.frame), reporter_);
            run_posts();
            attempt([&] { outputs = evaluate_outputs(); });
            if (job_.has_failed() && !job_.site.containers["services"].members().empty())
                attempt([&] { print_service_logs(); });
        }
        if (const std::size_t survivors = job_.supervisor.sweep(); survivors > 0) {
            place_.log->warning(fmt::format("{} of the job's processes could not be ended", survivors));
        }
        if (job_.has_failed() || job_.is_cancelled()) {
            leave_scene(place_);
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
            if (!job_.is_cancelled()) place_.log->error(error.what());
            job_.fail(error.what());
            return false;
        }
    }

    void set_up() {
        if (job_.site.isolation == protocol::Isolation::base)
            job_.cached_tools = environment::ToolCache::entries_in(job_.site.tool_cache);
        own_.evaluate_env();
        const expr::Scope scope = place_.scope();
        for (const workflow::Template* defaults : {&body_.workflow_defaults, &body_.defaults}) {
            for (const auto& [key, value] : defaults->pairs(scope)) job_.run_defaults.set(key, value);
        }
        Watch watch(place_.watch, [] { return false; });
        tasks_ = actions_.loader.plan(body_.steps, nullptr, 0, {place_.log, watch, scope});
        job_.may_share_checkout = job_.site.can_share_checkout && std::ranges::none_of(tasks_, may_run_container);
        if (job_.site.provides_conda) provide_base_conda(place_, job_.base_variables(), watch);
        provide_job_conda(place_, watch);
    }

    void print_service_logs() {
        place_.log->heading("The logs of the services");
        Watch watch(place_.watch, [] { return false; });
        job_.perform([&] { job_.keeper.print_service_logs(); }, place_.log, watch);
    }

    Place place_in(Frame frame) const {
        return {job_,
                place_.actions,
                std::move(frame),
                place_.variables,
                place_.watch,
                job_.has_failed(),
                std::make_shared<StepLog>(job_.log)};
    }

    void run_step(Task& task, Phase phase, Frame frame) {
        StepRun step(task, phase, place_in(std::move(frame)));
        const Outcome outcome = reporter_.run(step, phase == Phase::main ? task.step->id : "");
        if (phase == Phase::main) publish(place_.frame, task, outcome);
        blame(job_, step.name(), outcome);
    }

    void run_pre(Task& task) {
        if (has_pre(task)) run_step(task, Phase::pre, place_.frame);
        if (task.step->kind != StepKind::parallel) return;
        for (Task& inner : task.inner) run_pre(inner);
    }

    void run_main(Task& task) {
        const workflow::Step& step = *task.step;
        if (step.kind == StepKind::parallel) {
            for (Task& inner : task.inner) background_.start(inner);
            const auto is_inner = [&](const Task& each) {
                return std::ranges::any_of(task.inner, [&](const Task& inner) { return &inner == &each; });
            };
            blame(job_, "In parallel", background_.wait(is_inner));
        } else if (step.kind != StepKind::run && step.kind != StepKind::uses) {
            run_control(task);
        } else if (step.background) {
            background_.start(task);
        } else {
            run_step(task, Phase::main, place_.frame);
        }
    }

    /// `wait`, `wait-all` and `cancel` run whatever has happened before.
    void run_control(const Task& task) {
        const workflow::Step& step = *task.step;
        const auto is_target = [&](const Task& each) {
            return std::ranges::any_of(step.targets,
                                       [&](const auto& id) { return equals_ignoring_case(id, each.step->id); });
        };
        const Place place = place_in(place_.frame);
        const std::string name = name_of_step(step, place.scope());
        protocol::StepReport report = reporter_.begin(step.id, name, *place.log);
        Outcome outcome{Conclusion::success, Conclusion::success};
        if (step.kind == StepKind::cancel) {
            background_.cancel(is_target);
        } else {
            outcome = step.kind == StepKind::wait ? background_.wait(is_target) : background_.wait_for_rest();
        }
        attempt([&] {
            if (step.continue_on_error.boolean(place.scope()).value_or(false)) outcome.conclusion = Conclusion::success;
        });
        reporter_.end(std::move(report), outcome, place);
        publish(place_.frame, task, outcome);
        blame(job_, name, outcome);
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
        const expr::Scope scope = place_.scope();
        for (auto& [name, value] : body_.outputs.pairs(scope)) {
            if (value.size() > largest_output)
                throw Error("the output '{}' is larger than the limit of {}", name, format_size(largest_output));
            if (job_.log.masker().occurs_in(value)) {
                place_.log->warning(fmt::format("the output '{}' is dropped, since it holds a secret", name));
            } else if (!value.empty()) {
                outputs[name] = std::move(value);
            }
        }
        if (const std::string url = body_.environment_url.text(scope); !url.empty()) {
            place_.log->annotate(
                {"notice", fmt::format("the environment {} is at {}", job_.assignment.environment, url)});
        }
        return outputs;
    }

    Job& job_;
    const workflow::JobBody& body_;
    JobPlace own_;
    ActionRuntime& actions_ = own_.actions;
    Place& place_ = own_.place;
    StepReporter reporter_;
    std::vector<Task> tasks_;
    Background background_;
};

}  // namespace

protocol::JobResult run_job(const Means& means, protocol::Channel& channel) {
    Job job(means, channel);
    JobRun run(job);
    protocol::JobResult result{Conclusion::cancelled};
    try {
        result = run.run();
    } catch (const Abandoned&) {
        job.supervisor.abandon();
    } catch (const std::exception& error) {
        job.supervisor.abandon();
        result = {Conclusion::failure, error.what()};
    }
    result.reason = job.log.masker().mask(result.reason);
    return result;
}

}  // namespace ciorch::runner
