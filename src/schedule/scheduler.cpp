#include "ciorch/schedule/scheduler.hpp"

#include <deque>
#include <unordered_map>

#include "cell_queue.hpp"
#include "concurrency_groups.hpp"

namespace ciorch::schedule {
namespace {

/// How long a cancelled run may go on, as on GitHub.
constexpr Duration run_cancel_timeout = std::chrono::minutes(5);

/// A cell is held by `max-parallel`, then waits for its concurrency group, and then for a machine.
enum class Phase : std::uint8_t { held, grouped, queued, running, stopping, killed, done };

struct CellState {
    CellRequest request;
    Phase phase = Phase::held;
    CellQueue::Ticket ticket = 0;
    StartCell start;
    std::optional<Duration> deadline;
};

struct JobState {
    std::size_t missing_needs = 0;
    std::vector<std::size_t> dependents;
    bool fail_fast = true;
    std::size_t max_parallel = 1;
    std::vector<CellState> cells;
    std::size_t next_held = 0;
    std::size_t active = 0;
    std::size_t unfinished = 0;
    bool finished = false;
    /// Why the other cells are to stop, from the first failure until they have been told.
    std::string failed_fast;
    Conclusion conclusion = Conclusion::skipped;
};

struct RunState {
    std::vector<JobState> jobs;
    std::optional<plan::Concurrency> concurrency;
    bool started = false;
    std::size_t unfinished = 0;
    Conclusion conclusion = Conclusion::skipped;
    std::optional<Duration> deadline;
};

}  // namespace

class Scheduler::State {
public:
    CellQueue queue;

    RunId add_run(const std::vector<std::vector<std::size_t>>& needs,
                  const std::optional<plan::Concurrency>& concurrency) {
        const RunId id = next_run_++;
        RunState& run = runs_[id] = {std::vector<JobState>(needs.size()), concurrency, false, needs.size()};
        for (std::size_t job = 0; job < needs.size(); ++job) {
            run.jobs[job].missing_needs = needs[job].size();
            for (const std::size_t need : needs[job]) run.jobs[need].dependents.push_back(job);
        }
        enter_group(concurrency, id);
        return id;
    }

    void advance(Duration now) {
        now_ = now;
        while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
            const Party party = deadlines_.extract(deadlines_.begin()).value().second;
            if (const auto* run = std::get_if<RunId>(&party)) {
                decisions_.emplace_back(StopRun{*run, true, "the run did not end in time after being cancelled"});
            } else if (const auto ref = std::get<CellRef>(party); cell_at(ref).phase == Phase::running) {
                stop_cell(ref, false, "timed out after " + format_duration(cell_at(ref).request.timeout));
            } else {
                stop_cell(ref, true, "did not end in time after being cancelled");
            }
        }
    }

    void expand(JobRef ref, Expansion expansion) {
        JobState& job = job_at(ref);
        job.fail_fast = expansion.fail_fast;
        job.max_parallel = std::max<std::size_t>(expansion.max_parallel, 1);
        job.unfinished = expansion.cells.size();
        job.cells.reserve(expansion.cells.size());
        for (CellRequest& request : expansion.cells) job.cells.push_back({std::move(request)});
        for (std::size_t i = 0; i < job.cells.size(); ++i) {
            const CellRequest& request = job.cells[i].request;
            if (request.concluded) {
                finish_cell({ref, i}, *request.concluded);
            } else if (auto refusal = request.demand ? queue.refusal(*request.demand) : std::nullopt) {
                drop_cell({ref, i}, Conclusion::not_run, std::move(*refusal));
            }
        }
        changed_jobs_.push_back(ref);
    }

    void finish_cell(CellRef ref, Conclusion conclusion) {
        JobState& job = job_at(ref.job);
        CellState& cell = job.cells[ref.cell];
        const CellRequest& request = cell.request;
        const Phase phase = std::exchange(cell.phase, Phase::done);
        if (phase == Phase::done) return;
        set_deadline(cell.deadline, ref, std::nullopt);
        if (request.demand && phase == Phase::queued) queue.remove(cell.ticket, *request.demand);
        if (request.demand && phase >= Phase::running) queue.release(cell.start, *request.demand);
        if (phase != Phase::held) {
            --job.active;
            leave_group(request.concurrency, ref);
        }
        if (conclusion == Conclusion::failure && request.continue_on_error) conclusion = Conclusion::success;
        if (conclusion == Conclusion::failure && std::exchange(job.fail_fast, false)) {
            job.failed_fast = fmt::format("fail-fast: '{}' failed", request.name);
        }
        job.conclusion = combine(job.conclusion, conclusion);
        --job.unfinished;
        changed_jobs_.push_back(ref.job);
    }

    void cancel_run(RunId id, const std::set<std::size_t>& spared, bool at_once, const std::string& reason) {
        const auto found = runs_.find(id);
        if (found == runs_.end()) return;
        RunState& run = found->second;
        run.conclusion = combine(run.conclusion, Conclusion::cancelled);
        if (!run.deadline) set_deadline(run.deadline, id, run_cancel_timeout);
        if (!run.started) {
            leave_group(run.concurrency, id);
            start_run(id);
        }
        for (std::size_t job = 0; job < run.jobs.size(); ++job) {
            if (!spared.contains(job)) stop_job({id, job}, at_once, reason);
        }
    }

    std::optional<Decision> next_decision() {
        while (decisions_.empty() && !changed_jobs_.empty()) {
            const JobRef ref = changed_jobs_.front();
            changed_jobs_.pop_front();
            if (runs_.contains(ref.run)) settle(ref);
        }
        if (decisions_.empty()) {
            if (auto start = queue.take()) start_cell(std::move(*start));
        }
        if (decisions_.empty()) return std::nullopt;
        Decision decision = std::move(decisions_.front());
        decisions_.pop_front();
        return decision;
    }

    void set_waiting(CellRef ref, bool is_waiting) {
        CellState& cell = cell_at(ref);
        if (cell.phase == Phase::running)
            set_deadline(cell.deadline, ref, is_waiting ? std::nullopt : std::optional(cell.request.timeout));
    }

    std::optional<Duration> next_deadline() const {
        return deadlines_.empty() ? std::nullopt : std::optional(deadlines_.begin()->first);
    }

private:
    JobState& job_at(JobRef ref) { return runs_.at(ref.run).jobs.at(ref.job); }
    CellState& cell_at(CellRef ref) { return job_at(ref.job).cells.at(ref.cell); }

    void set_deadline(std::optional<Duration>& deadline, Party party, std::optional<Duration> delay) {
        if (deadline) deadlines_.erase({*deadline, party});
        deadline = delay ? std::optional(now_ + *delay) : std::nullopt;
        if (deadline) deadlines_.emplace(*deadline, party);
    }

    void enter_group(const std::optional<plan::Concurrency>& concurrency, Party party) {
        if (!concurrency) {
            admit(party);
            return;
        }
        const auto holder = groups_.holder(*concurrency);
        if (const auto* cell = std::get_if<CellRef>(&party); cell != nullptr && holder == Party(cell->job.run)) {
            drop_cell(*cell, Conclusion::failure,
                      fmt::format("its own workflow holds the concurrency group '{}', so it would wait for ever",
                                  concurrency->group));
            return;
        }
        const std::vector<Party> losers = groups_.enter(*concurrency, party);
        if (!holder) admit(party);
        for (const Party& loser : losers) {
            const std::string reason =
                fmt::format("{} concurrency group '{}'", loser == party ? "too many wait for the" : "replaced in the",
                            concurrency->group);
            if (const auto* run = std::get_if<RunId>(&loser)) {
                decisions_.emplace_back(StopRun{*run, false, reason});
            } else {
                stop_cell(std::get<CellRef>(loser), false, reason);
            }
        }
    }

    void leave_group(const std::optional<plan::Concurrency>& concurrency, Party party) {
        if (const auto next = concurrency ? groups_.leave(*concurrency, party) : std::nullopt) admit(*next);
    }

    void admit(Party party) {
        if (const auto* run = std::get_if<RunId>(&party)) {
            start_run(*run);
            return;
        }
        const auto ref = std::get<CellRef>(party);
        CellState& cell = cell_at(ref);
        if (cell.request.demand) {
            cell.phase = Phase::queued;
            cell.ticket = queue.add(ref, *cell.request.demand);
        } else {
            start_cell({ref});
        }
    }

    void start_run(RunId id) {
        RunState& run = runs_.at(id);
        run.started = true;
        for (std::size_t job = 0; job < run.jobs.size(); ++job) {
            if (run.jobs[job].missing_needs == 0) decisions_.emplace_back(JobReady{{id, job}});
        }
    }

    void start_cell(StartCell start) {
        CellState& cell = cell_at(start.cell);
        cell.phase = Phase::running;
        cell.start = start;
        if (cell.request.demand) set_deadline(cell.deadline, start.cell, cell.request.timeout);
        decisions_.emplace_back(std::move(start));
    }

    void drop_cell(CellRef ref, Conclusion conclusion, std::string reason) {
        decisions_.emplace_back(CellDropped{ref, conclusion, std::move(reason)});
        finish_cell(ref, conclusion);
    }

    void stop_cell(CellRef ref, bool at_once, const std::string& reason) {
        CellState& cell = cell_at(ref);
        const Phase target = at_once ? Phase::killed : Phase::stopping;
        if (cell.phase < Phase::running) {
            drop_cell(ref, Conclusion::cancelled, reason);
        } else if (cell.phase < target) {
            cell.phase = target;
            set_deadline(cell.deadline, ref, at_once ? std::nullopt : std::optional(cell.request.cancel_timeout));
            decisions_.emplace_back(StopCell{ref, at_once, reason});
        }
    }

    /// From the last cell to the first, so that none is handed a concurrency group on the way.
    void stop_job(JobRef ref, bool at_once, const std::string& reason) {
        for (std::size_t cell = job_at(ref).cells.size(); cell-- > 0;) stop_cell({ref, cell}, at_once, reason);
    }

    void settle(JobRef ref) {
        JobState& job = job_at(ref);
        if (!job.failed_fast.empty()) stop_job(ref, false, std::exchange(job.failed_fast, {}));
        while (job.active < job.max_parallel && job.next_held < job.cells.size()) {
            const std::size_t index = job.next_held++;
            CellState& cell = job.cells[index];
            if (cell.phase != Phase::held) continue;
            cell.phase = Phase::grouped;
            ++job.active;
            enter_group(cell.request.concurrency, CellRef{ref, index});
        }
        if (job.unfinished == 0 && !std::exchange(job.finished, true)) finish_job(ref);
    }

    void finish_job(JobRef ref) {
        RunState& run = runs_.at(ref.run);
        const JobState& job = run.jobs[ref.job];
        decisions_.emplace_back(JobFinished{ref, job.conclusion});
        run.conclusion = combine(run.conclusion, job.conclusion);
        for (const std::size_t dependent : job.dependents) {
            if (--run.jobs[dependent].missing_needs == 0) decisions_.emplace_back(JobReady{{ref.run, dependent}});
        }
        if (--run.unfinished > 0) return;
        decisions_.emplace_back(RunFinished{ref.run, run.conclusion});
        set_deadline(run.deadline, ref.run, std::nullopt);
        leave_group(run.concurrency, ref.run);
        runs_.erase(ref.run);
    }

    std::unordered_map<RunId, RunState> runs_;
    RunId next_run_ = 0;
    ConcurrencyGroups groups_;
    std::set<std::pair<Duration, Party>> deadlines_;
    /// Settled later rather than by recursion, since one change can ripple through thousands of cells.
    std::deque<JobRef> changed_jobs_;
    std::deque<Decision> decisions_;
    Duration now_{};
};

Scheduler::Scheduler() : state_(std::make_unique<State>()) {}
Scheduler::~Scheduler() = default;

MachineId Scheduler::add_machine(Machine machine) {
    return state_->queue.add_machine(std::move(machine));
}

RunId Scheduler::add_run(const std::vector<std::vector<std::size_t>>& needs,
                         const std::optional<plan::Concurrency>& concurrency) {
    return state_->add_run(needs, concurrency);
}

void Scheduler::advance(Duration now) {
    state_->advance(now);
}

void Scheduler::expand(JobRef job, Expansion expansion) {
    state_->expand(job, std::move(expansion));
}

void Scheduler::finish_cell(CellRef cell, Conclusion conclusion) {
    state_->finish_cell(cell, conclusion);
}

void Scheduler::cancel_run(RunId run, const std::set<std::size_t>& spared, bool at_once, const std::string& reason) {
    state_->cancel_run(run, spared, at_once, reason);
}

std::optional<Decision> Scheduler::next_decision() {
    return state_->next_decision();
}

void Scheduler::set_waiting(CellRef cell, bool is_waiting) {
    state_->set_waiting(cell, is_waiting);
}

std::optional<Duration> Scheduler::next_deadline() const {
    return state_->next_deadline();
}

}  // namespace ciorch::schedule
