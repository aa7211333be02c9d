#include "ciorch/runner/job_setup.hpp"

#include "ciorch/base/json.hpp"
#include "ciorch/environment/container_keys.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/protocol/console.hpp"

#include "step_context.hpp"

namespace ciorch::runner {
namespace {

constexpr Duration claim_poll{40};

}  // namespace

struct JobSetup::State {
    State(const RunnerContext& context, protocol::JobChannel& channel) : job(context, channel) {}

    /// An agent that is gone counts as a cancel.
    void unless_cancelled(const std::function<void()>& work) {
        try {
            work();
        } catch (const AgentGone&) {
            job.processes.job_stop_token().stop(Stop::cancelled);
        }
        if (job.is_cancelled()) throw Error("cancelled");
    }

    Job job;
    RootContext own{job};
    std::string awaited;
};

JobSetup::JobSetup(const RunnerContext& context, protocol::JobChannel& channel)
    : state_(std::make_unique<State>(context, channel)) {}

JobSetup::~JobSetup() = default;

environment::ContainerNeeds JobSetup::evaluate_containers() {
    state_->own.evaluate_env();
    return environment::evaluate_containers(state_->job.assignment, state_->own.context.scope());
}

Json JobSetup::perform(const std::string& heading, const std::function<Json()>& work) {
    const StepContext& context = state_->own.context;
    context.log->heading(heading);
    Effects effects;
    state_->unless_cancelled([&] {
        StopToken stop_token(context.stop_token, [] { return false; });
        effects = state_->job.perform(Job::starter([&] { protocol::set_output("result", json::dump(work())); }),
                                      context.log, stop_token);
    });
    return value_or_throw(json::parse(effects.outputs.back().second));
}

void JobSetup::wait_for(const std::string& what) {
    if (std::exchange(state_->awaited, what) != what) state_->own.context.log->line("Waiting for " + what);
    Job& job = state_->job;
    state_->unless_cancelled(
        [&] { job.processes.wait([&] { return job.is_cancelled(); }, os::monotonic_now() + claim_poll); });
}

bool JobSetup::is_cancelled() const {
    return state_->job.is_cancelled();
}

}  // namespace ciorch::runner
