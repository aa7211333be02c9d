#include "job_timers.hpp"

namespace ciorch::agent {

void JobTimers::start(protocol::JobId job, const protocol::Assignment& assignment) {
    arm(job, timers_[job] = {Duration(assignment.timeout), Duration(assignment.cancel_timeout)});
}

void JobTimers::arm(protocol::JobId job, Timer& timer) {
    constexpr Duration moment = std::chrono::seconds(1);
    const Duration limit =
        std::min<Duration>(timer.is_cancelled ? timer.cancel_timeout : timer.timeout, std::chrono::years(1));
    timer.handle = loop_.after(limit + moment, [this, job, at_once = timer.is_cancelled] {
        note_cancelled(job);
        stop_(job, {at_once});
    });
}

void JobTimers::note(protocol::JobId job, const protocol::JobEvent& event) {
    if (std::holds_alternative<protocol::JobResult>(event)) timers_.erase(job);
    const auto* waiting = std::get_if<protocol::Waiting>(&event);
    const auto found = timers_.find(job);
    if (waiting == nullptr || found == timers_.end() || found->second.is_cancelled) return;
    found->second.handle.reset();
    if (!waiting->is_waiting) arm(job, found->second);
}

void JobTimers::note_cancelled(protocol::JobId job) {
    const auto found = timers_.find(job);
    if (found != timers_.end() && !std::exchange(found->second.is_cancelled, true)) arm(job, found->second);
}

}  // namespace ciorch::agent
