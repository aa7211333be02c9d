#include "state.hpp"

#include <algorithm>

namespace ciorch::schedule {
namespace {

RunId run_of(RunOrCell member) {
    const auto* cell = std::get_if<CellRef>(&member);
    return cell != nullptr ? cell->job.run : std::get<RunId>(member);
}

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(WaitLimits wait_limits) {
    return std::make_unique<SchedulerState>(wait_limits);
}

void SchedulerState::update_machine(MachineId id, Machine machine) {
    queue_.update_machine(id, std::move(machine));
    drop_refused_cells();
}

void SchedulerState::remove_machine(MachineId id) {
    queue_.remove_machine(id);
    drop_refused_cells();
}

void SchedulerState::set_rebuilding(bool is_rebuilding) {
    is_rebuilding_ = is_rebuilding;
    if (is_rebuilding) return;
    rebuilt_at_ = now_;
    for (const auto& [member, reason] : std::exchange(cancelled_while_rebuilding_, {})) {
        if (runs_.contains(run_of(member))) cancel_member(member, reason);
    }
    std::set<RunId> oldest_first;
    for (const auto& [id, run] : runs_) oldest_first.insert(id);
    for (const RunId id : oldest_first) settle_later(id);
}

void SchedulerState::advance(Duration now) {
    now_ = now;
    while (!is_rebuilding_ && !deadlines_.empty() && deadlines_.begin()->first <= now) {
        const RunOrCell member = deadlines_.extract(deadlines_.begin()).value().second;
        if (const auto* run = std::get_if<RunId>(&member)) {
            expire_run(*run);
        } else {
            expire_cell(std::get<CellRef>(member));
        }
    }
    if (!is_rebuilding_ && review_at_ && *review_at_ <= now) drop_blocking_cells();
}

std::optional<Decision> SchedulerState::next_decision() {
    while (decisions_.empty() && !changed_jobs_.empty()) {
        const JobRef ref = changed_jobs_.front();
        changed_jobs_.pop_front();
        if (runs_.contains(ref.run)) settle(ref);
    }
    if (decisions_.empty() && !is_rebuilding_) {
        if (auto start = queue_.take()) start_cell(std::move(*start));
    }
    if (decisions_.empty()) return std::nullopt;
    Decision decision = std::move(decisions_.front());
    decisions_.pop_front();
    return decision;
}

std::optional<Duration> SchedulerState::next_deadline() const {
    if (is_rebuilding_) return std::nullopt;
    if (deadlines_.empty()) return review_at_;
    return std::min(deadlines_.begin()->first, review_at_.value_or(Duration::max()));
}

void SchedulerState::set_deadline(std::optional<Duration>& deadline, RunOrCell member, std::optional<Duration> delay) {
    if (deadline) deadlines_.erase({*deadline, member});
    deadline = delay ? std::optional(now_ + std::clamp(*delay, Duration(), Duration::max() / 2)) : std::nullopt;
    if (deadline) deadlines_.emplace(*deadline, member);
}

const std::string& SchedulerState::scope_of(RunOrCell member) const {
    return runs_.at(run_of(member)).options.scope;
}

const std::optional<plan::Concurrency>& SchedulerState::concurrency_of(RunOrCell member) const {
    const RunState& run = runs_.at(run_of(member));
    const auto* cell = std::get_if<CellRef>(&member);
    return cell != nullptr ? run.jobs[cell->job.job].cells[cell->cell].request.concurrency : run.options.concurrency;
}

std::optional<RunOrCell> SchedulerState::parent_of(RunOrCell member) const {
    if (std::holds_alternative<CellRef>(member)) return run_of(member);
    return runs_.at(run_of(member)).options.caller;
}

std::optional<std::string> SchedulerState::deadlock(RunOrCell member, const plan::Concurrency& concurrency) const {
    const std::string& scope = scope_of(member);
    const auto holder = groups_.holder(scope, concurrency);
    if (!holder) return std::nullopt;
    const auto held_by = [&](const char* who) {
        return fmt::format("{} holds the concurrency group '{}', so it would wait for ever", who, concurrency.group);
    };
    for (auto above = parent_of(member); above; above = parent_of(*above)) {
        if (above == holder) return held_by(run_of(*above) == run_of(member) ? "its own workflow" : "its caller");
    }
    if (concurrency.cancel_in_progress) return std::nullopt;

    std::set<RunOrCell> seen;
    for (std::vector<RunOrCell> waiting{member}; !waiting.empty();) {
        const auto blocked = parent_of(waiting.back());
        waiting.pop_back();
        if (!blocked || !seen.insert(*blocked).second) continue;
        const auto* run = std::get_if<RunId>(&*blocked);
        if (run != nullptr && runs_.at(*run).is_cancelled) continue;  // it ends by its deadline
        if (blocked == holder) return held_by("a run that waits for this one");
        waiting.push_back(*blocked);
        const auto& held = concurrency_of(*blocked);
        if (held) std::ranges::copy(groups_.waiting_behind(scope, *held, *blocked), std::back_inserter(waiting));
    }
    return std::nullopt;
}

void SchedulerState::enter_group(RunOrCell member) {
    const auto& concurrency = concurrency_of(member);
    if (!concurrency) {
        admit(member);
        return;
    }
    if (const auto cause = deadlock(member, *concurrency)) {
        if (const auto* cell = std::get_if<CellRef>(&member)) {
            drop_cell(*cell, Conclusion::failure, *cause);
        } else {
            decisions_.emplace_back(StopRun{run_of(member), true, *cause});
        }
        return;
    }
    const auto holder = groups_.holder(scope_of(member), *concurrency);
    const std::vector<RunOrCell> losers = groups_.enter(scope_of(member), *concurrency, member);
    if (!holder) admit(member);
    if (holder) review_soon();
    for (const RunOrCell& loser : losers) {
        cancel_member(loser,
                      fmt::format("{} concurrency group '{}'",
                                  loser == member ? "too many wait for the" : "replaced in the", concurrency->group));
    }
}

void SchedulerState::force_enter_group(RunOrCell member) {
    const auto& concurrency = concurrency_of(member);
    if (!concurrency) return;
    const std::string& scope = scope_of(member);
    const auto holder = groups_.holder(scope, *concurrency);
    groups_.force_enter(scope, *concurrency, member);
    // A run that was waiting for the group may have been added before its holder was resumed.
    if (!is_rebuilding_ || !holder || !std::holds_alternative<RunId>(*holder)) return;
    if (RunState& run = runs_.at(run_of(*holder)); !run.options.resumed && !run.is_cancelled) {
        groups_.step_back(scope, *concurrency, *holder);
        run.is_admitted = false;
    }
}

void SchedulerState::leave_group(RunOrCell member) {
    const auto& concurrency = concurrency_of(member);
    if (const auto next = concurrency ? groups_.leave(scope_of(member), *concurrency, member) : std::nullopt)
        admit(*next);
}

void SchedulerState::admit(RunOrCell member) {
    if (const auto* run = std::get_if<RunId>(&member)) {
        admit_run(*run);
    } else {
        admit_cell(std::get<CellRef>(member));
    }
}

void SchedulerState::cancel_member(RunOrCell member, const std::string& reason) {
    if (is_rebuilding_) {
        cancelled_while_rebuilding_.emplace_back(member, reason);
    } else if (const auto* run = std::get_if<RunId>(&member)) {
        decisions_.emplace_back(StopRun{*run, false, reason});
    } else {
        stop_cell(std::get<CellRef>(member), false, reason);
    }
}

}  // namespace ciorch::schedule
