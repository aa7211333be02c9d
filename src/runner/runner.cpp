#include "ciorch/runner/runner.hpp"

#include <algorithm>

#include "background.hpp"

namespace ciorch::runner {
namespace {

using workflow::StepKind;

/// GitHub's limit.
constexpr std::size_t largest_output = std::size_t{1} << 20U;

bool names_image(const expr::Value& container) {
    return !(container.is_object() ? container["image"] : container).to_string().empty();
}

/// A job as its phases.
class JobRun {
public:
    explicit JobRun(Job& job)
        : job_(job),
          body_(*job.assignment.body),
          actions_{TaskLoader(job), NodeFinder(value_of(job.base_variables(), "HOME"))},
          place_{job,
                 actions_,
                 {},
                 variables_,
                 job.supervisor.job_watch(),
                 job.has_failed(),
                 std::make_shared<StepLog>(job.log)},
          reporter_(job),
          background_(place_, reporter_) {}

    protocol::JobResult run() {
        StringMap outputs;
        if (attempt([&] { set_up(); })) {
            for (Task& task : tasks_) run_pre(task);
            for (Task& task : tasks_) run_main(task);
            background_.finish();
            run_posts();
            attempt([&] { outputs = evaluate_outputs(); });
        }
        if (const std::size_t survivors = job_.supervisor.sweep(); survivors > 0) {
            place_.log->warning(fmt::format("{} of the job's processes could not be ended", survivors));
        }
        job_.host.files().release(job_.event_path());
        protocol::JobResult result = job_.result();
        result.outputs = std::move(outputs);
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
        variables_.set(body_.workflow_env.pairs(place_.scope()));
        variables_.set(body_.env.pairs(place_.scope()));
        const expr::Scope scope = place_.scope();
        for (const workflow::Template* defaults : {&body_.workflow_defaults, &body_.defaults}) {
            for (const auto& [key, value] : defaults->pairs(scope)) job_.run_defaults.set(key, value);
        }
        const expr::Value services = body_.services.evaluate(scope);
        const auto is_wanted = [](const auto& service) { return names_image(service.second); };
        if (names_image(body_.container.evaluate(scope)) || std::ranges::any_of(services.members(), is_wanted)) {
            throw Error("the job has a 'container' or 'services', which this version of ciorch cannot run");
        }
        Watch watch(place_.watch, [] { return false; });
        tasks_ = actions_.loader.plan(body_.steps, nullptr, 0, {place_.log, watch, scope});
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
    Variables variables_;
    ActionRuntime actions_;
    Place place_;
    StepReporter reporter_;
    std::vector<Task> tasks_;
    Background background_;
};

}  // namespace

void run_job(const protocol::Assignment& assignment, environment::Host& host, protocol::Supplies& supplies,
             protocol::Channel& channel) {
    Job job(assignment, host, supplies, channel);
    JobRun run(job);
    try {
        job.log.send(run.run());
    } catch (const Abandoned&) {
        job.supervisor.abandon();
    } catch (const std::exception& error) {
        job.supervisor.abandon();
        job.log.send(protocol::JobResult{Conclusion::failure, error.what()});
    }
}

}  // namespace ciorch::runner
