#include "ciorch/runner/preamble.hpp"

#include "ciorch/base/json.hpp"
#include "ciorch/environment/container_keys.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/protocol/console.hpp"

#include "place.hpp"

namespace ciorch::runner {
namespace {

constexpr Duration claim_poll{40};

}  // namespace

struct Preamble::State {
    State(const Means& means, protocol::Channel& channel) : job(means, channel) {}

    /// The agent's going counts as a cancel.
    void unless_cancelled(const std::function<void()>& work) {
        try {
            work();
        } catch (const Abandoned&) {
            job.supervisor.job_watch().stop(Stop::cancelled);
        }
        if (job.is_cancelled()) throw Error("cancelled");
    }

    Job job;
    JobPlace own{job};
    std::string awaited;
};

Preamble::Preamble(const Means& means, protocol::Channel& channel) : state_(std::make_unique<State>(means, channel)) {}

Preamble::~Preamble() = default;

environment::ContainerNeeds Preamble::evaluate_containers() {
    state_->own.evaluate_env();
    return environment::evaluate_containers(state_->job.assignment, state_->own.place.scope());
}

Json Preamble::perform(const std::string& heading, const std::function<Json()>& work) {
    const Place& place = state_->own.place;
    place.log->heading(heading);
    Effects effects;
    state_->unless_cancelled([&] {
        Watch watch(place.watch, [] { return false; });
        effects = state_->job.perform([&] { protocol::set_output("result", json::dump(work())); }, place.log, watch);
    });
    return value_or_throw(json::parse(effects.outputs.back().second));
}

void Preamble::wait_for(const std::string& what) {
    if (std::exchange(state_->awaited, what) != what) state_->own.place.log->line("Waiting for " + what);
    Job& job = state_->job;
    state_->unless_cancelled(
        [&] { job.supervisor.wait([&] { return job.is_cancelled(); }, os::monotonic_now() + claim_poll); });
}

bool Preamble::is_cancelled() const {
    return state_->job.is_cancelled();
}

}  // namespace ciorch::runner
