#include "state.hpp"

#include <algorithm>

namespace ciorch::schedule {
namespace {

RunId run_of(Party party) {
    const auto* cell = std::get_if<CellRef>(&party);
    return cell != nullptr ? cell->job.run : std::get<RunId>(party);
}

}  // namespace

void Scheduler::State::set_rebuilding(bool is_rebuilding) {
    is_rebuilding_ = is_rebuilding;
    if (is_rebuilding) return;
    for (const auto& [party, reason] : std::exchange(ousted_while_rebuilding_, {})) {
        if (runs_.contains(run_of(party))) oust(party, reason);
    }
    std::set<RunId> oldest_first;
    for (const auto& [id, run] : runs_) oldest_first.insert(id);
    for (const RunId id : oldest_first) settle_later(id);
}

void Scheduler::State::advance(Duration now) {
    now_ = now;
    while (!is_rebuilding_ && !deadlines_.empty() && deadlines_.begin()->first <= now) {
        const Party party = deadlines_.extract(deadlines_.begin()).value().second;
        if (const auto* run = std::get_if<RunId>(&party)) {
            expire_run(*run);
        } else {
            expire_cell(std::get<CellRef>(party));
        }
    }
}

std::optional<Decision> Scheduler::State::next_decision() {
    while (decisions_.empty() && !changed_jobs_.empty()) {
        const JobRef ref = changed_jobs_.front();
        changed_jobs_.pop_front();
        if (runs_.contains(ref.run)) settle(ref);
    }
    if (decisions_.empty() && !is_rebuilding_) {
        if (auto start = queue.take()) start_cell(std::move(*start));
    }
    if (decisions_.empty()) return std::nullopt;
    Decision decision = std::move(decisions_.front());
    decisions_.pop_front();
    return decision;
}

std::optional<Duration> Scheduler::State::next_deadline() const {
    return is_rebuilding_ || deadlines_.empty() ? std::nullopt : std::optional(deadlines_.begin()->first);
}

void Scheduler::State::set_deadline(std::optional<Duration>& deadline, Party party, std::optional<Duration> delay) {
    if (deadline) deadlines_.erase({*deadline, party});
    deadline = delay ? std::optional(now_ + std::clamp(*delay, Duration(), Duration::max() / 2)) : std::nullopt;
    if (deadline) deadlines_.emplace(*deadline, party);
}

const std::string& Scheduler::State::scope_of(Party party) const {
    return runs_.at(run_of(party)).options.scope;
}

std::optional<std::string> Scheduler::State::deadlock(CellRef ref, const plan::Concurrency& concurrency) const {
    const std::string& scope = scope_of(ref);
    const auto holder = groups_.holder(scope, concurrency);
    if (holder == Party(ref.job.run))
        return fmt::format("its own workflow holds the concurrency group '{}'", concurrency.group);
    if (!holder || concurrency.cancel_in_progress) return std::nullopt;

    std::set<RunId> seen;
    for (std::vector<RunId> blocked{ref.job.run}; !blocked.empty();) {
        const RunId id = blocked.back();
        blocked.pop_back();
        const RunState& run = runs_.at(id);
        if (run.is_cancelled || !run.options.concurrency || !seen.insert(id).second) continue;
        if (holder == Party(id))
            return fmt::format("a run that waits for this one holds the concurrency group '{}'", concurrency.group);
        for (const CellRef cell : groups_.cells_behind(scope, *run.options.concurrency, id))
            blocked.push_back(cell.job.run);
    }
    return std::nullopt;
}

void Scheduler::State::enter_group(const std::optional<plan::Concurrency>& concurrency, Party party) {
    if (!concurrency) {
        admit(party);
        return;
    }
    const auto* cell = std::get_if<CellRef>(&party);
    if (const auto cause = cell != nullptr ? deadlock(*cell, *concurrency) : std::nullopt) {
        drop_cell(*cell, Conclusion::failure, *cause + ", so it would wait for ever");
        return;
    }
    const auto holder = groups_.holder(scope_of(party), *concurrency);
    const std::vector<Party> losers = groups_.enter(scope_of(party), *concurrency, party);
    if (!holder) admit(party);
    for (const Party& loser : losers) {
        oust(loser, fmt::format("{} concurrency group '{}'",
                                loser == party ? "too many wait for the" : "replaced in the", concurrency->group));
    }
}

void Scheduler::State::seize_group(const std::optional<plan::Concurrency>& concurrency, Party party) {
    if (!concurrency) return;
    const std::string& scope = scope_of(party);
    const auto holder = groups_.holder(scope, *concurrency);
    groups_.seize(scope, *concurrency, party);
    // A run that was waiting for the group may have been added before its holder was resumed.
    if (!is_rebuilding_ || !holder || !std::holds_alternative<RunId>(*holder)) return;
    if (RunState& run = runs_.at(run_of(*holder)); !run.options.resumed && !run.is_cancelled) {
        groups_.step_back(scope, *concurrency, *holder);
        run.is_admitted = false;
    }
}

void Scheduler::State::leave_group(const std::optional<plan::Concurrency>& concurrency, Party party) {
    if (const auto next = concurrency ? groups_.leave(scope_of(party), *concurrency, party) : std::nullopt)
        admit(*next);
}

void Scheduler::State::admit(Party party) {
    if (const auto* run = std::get_if<RunId>(&party)) {
        admit_run(*run);
    } else {
        admit_cell(std::get<CellRef>(party));
    }
}

void Scheduler::State::oust(Party party, const std::string& reason) {
    if (is_rebuilding_) {
        ousted_while_rebuilding_.emplace_back(party, reason);
    } else if (const auto* run = std::get_if<RunId>(&party)) {
        decisions_.emplace_back(StopRun{*run, false, reason});
    } else {
        stop_cell(std::get<CellRef>(party), false, reason);
    }
}

}  // namespace ciorch::schedule
