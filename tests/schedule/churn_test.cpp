#include <algorithm>
#include <memory>

#include "rig.hpp"
#include "support/property.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

bool one_in(std::size_t count) {
    return any_below(count) == 0;
}

template <typename Map>
auto any_key(const Map& map) {
    return std::next(map.begin(), static_cast<std::ptrdiff_t>(any_below(map.size())))->first;
}

std::optional<plan::Concurrency> any_group() {
    if (!one_in(4)) return std::nullopt;
    const std::size_t kind = any_below(3);
    return plan::Concurrency{one_in(2) ? "x" : "y", kind == 1, kind == 2};
}

CellRequest any_cell() {
    CellRequest request = asking(
        "", {.gpus = any_below(3), .cpus = 3 * any_below(3), .memory = any_below(3) << 29U, .exclusive = one_in(9)},
        {one_in(5) ? "rare" : "linux"});
    request.concurrency = any_group();
    request.priority = static_cast<int>(any_below(3));
    if (one_in(6)) request.approval = "prod";
    return request;
}

Machine any_machine() {
    return agent(1 + any_below(4), any_below(4), one_in(3) ? Strings{"linux", "rare"} : Strings{"linux"});
}

/// A coordinator whose records outlive its scheduler, among agents that come and go. It checks each decision.
class Churn {
public:
    void step() {
        switch (any_below(12)) {
            case 0: join(); break;
            case 1: close_or_open(); break;
            case 2: lose_or_change(); break;
            case 3:
            case 4: submit(); break;
            case 5: approve(); break;
            case 6: cancel(); break;
            case 7: scheduler_->advance(now_ += std::chrono::seconds(any_below(50))); break;
            default: finish_one();
        }
        drain();
    }

    void crash_and_rebuild() {
        scheduler_ = make_scheduler(wait_limits);
        scheduler_->set_rebuilding(true);
        scheduler_->advance(now_);
        std::map<MachineId, MachineId> new_ids;
        for (const auto& [id, machine] : std::exchange(machines_, {})) {
            machines_[new_ids[id] = scheduler_->add_machine(machine)] = machine;
            scheduler_->close_machine(new_ids[id], "is offline");
        }
        const auto old_running = std::exchange(running_, {});
        auto old_runs = std::exchange(runs_, {});
        for (const auto& [ref, start] : old_running)
            old_runs[ref.job.run].jobs[ref.job.job].cells[ref.cell].resumed = {new_ids.at(start.machine),
                                                                               start.gpu_ids};
        for (const bool started : {true, false}) {
            for (const auto& [id, run] : old_runs) {
                if (run.options.resumed == started) add(run);
            }
        }
        is_rebuilding_ = true;
        drain();
        RC_ASSERT(running_.size() == old_running.size());
        is_rebuilding_ = false;
        scheduler_->set_rebuilding(false);
        for (const auto& [id, run] : runs_) {
            if (run.is_cancelled) scheduler_->cancel_run(id, {}, false, "cancelled");
        }
        closed_.clear();
        for (const auto& [id, machine] : machines_) scheduler_->close_machine(id, "");
        drain();
    }

    void run_to_the_end() {
        while (!runs_.empty()) {
            if (running_.empty()) {
                RC_ASSERT(scheduler_->next_deadline().has_value());
                scheduler_->advance(now_ = std::max(now_, *scheduler_->next_deadline()));
            } else {
                finish_one();
            }
            drain();
        }
        RC_ASSERT(!scheduler_->next_deadline().has_value());
    }

private:
    struct Run {
        RunOptions options;
        std::vector<std::vector<std::size_t>> needs;
        std::vector<Expansion> jobs;
        bool is_cancelled = false;
        std::set<std::size_t> expanded;
    };

    static constexpr WaitLimits wait_limits{5min, 10min};

    CellRequest& request_of(CellRef ref) { return runs_.at(ref.job.run).jobs.at(ref.job.job).cells.at(ref.cell); }

    void join() {
        const Machine machine = any_machine();
        machines_[scheduler_->add_machine(machine)] = machine;
    }

    void close_or_open() {
        if (machines_.empty()) return;
        const MachineId id = any_key(machines_);
        if (closed_.erase(id) == 0) closed_.insert(id);
        scheduler_->close_machine(id, closed_.contains(id) ? "is draining" : "");
    }

    void lose_or_change() {
        if (machines_.empty()) return;
        const MachineId id = any_key(machines_);
        if (one_in(2)) {
            scheduler_->update_machine(id, machines_[id] = any_machine());
            return;
        }
        for (const auto& [ref, start] : std::map(running_)) {
            if (start.machine != id) continue;
            running_.erase(ref);
            scheduler_->requeue(ref);
        }
        scheduler_->remove_machine(id);
        machines_.erase(id);
    }

    void submit() {
        Run run{{any_group(), std::to_string(any_below(3)), std::to_string(any_below(2)), one_in(5) ? "a fork" : ""}};
        run.needs.resize(1 + any_below(3));
        for (std::size_t job = 0; job < run.needs.size(); ++job) {
            if (job > 0 && one_in(2)) run.needs[job].push_back(any_below(job));
            run.jobs.push_back({one_in(2), 1 + any_below(3)});
            std::generate_n(std::back_inserter(run.jobs.back().cells), 1 + any_below(4), any_cell);
        }
        add(std::move(run));
    }

    void add(Run run) {
        run.expanded.clear();
        const RunId id = scheduler_->add_run(run.needs, run.options);
        runs_[id] = std::move(run);
    }

    void approve() {
        if (runs_.empty()) return;
        const RunId id = any_key(runs_);
        Run& run = runs_[id];
        if (scheduler_->approve(id)) run.options.approval.clear();
        const std::size_t job = any_below(run.jobs.size());
        for (std::size_t cell = 0; cell < run.jobs[job].cells.size(); ++cell) {
            if (scheduler_->approve({{id, job}, cell})) run.jobs[job].cells[cell].approval.clear();
        }
    }

    void cancel() {
        if (!runs_.empty() && one_in(3)) carry_out(StopRun{any_key(runs_), one_in(2)});
    }

    void finish_one() {
        if (running_.empty()) return;
        const CellRef ref = any_key(running_);
        const Conclusion conclusion = one_in(6) ? Conclusion::failure : Conclusion::success;
        running_.erase(ref);
        conclude(ref, conclusion);
        scheduler_->finish_cell(ref, conclusion);
    }

    void conclude(CellRef ref, Conclusion conclusion) {
        RC_ASSERT(!std::exchange(request_of(ref).concluded, conclusion).has_value());
        RC_ASSERT(!running_.contains(ref));
    }

    void drain() {
        while (const auto decision = scheduler_->next_decision())
            std::visit([this](const auto& each) { carry_out(each); }, *decision);
        for (const auto& [id, run] : runs_) {
            if (run.expanded.empty()) RC_ASSERT(!scheduler_->awaited_by(id).empty());
            for (const std::size_t job : run.expanded) {
                for (std::size_t cell = 0; cell < run.jobs[job].cells.size(); ++cell) {
                    const CellRef ref{{id, job}, cell};
                    const bool waits = !request_of(ref).concluded && !running_.contains(ref);
                    RC_ASSERT(scheduler_->awaited_by(ref).empty() != waits);
                }
            }
        }
    }

    void carry_out(const JobReady& ready) {
        Run& run = runs_.at(ready.job.run);
        RC_ASSERT(run.expanded.insert(ready.job.job).second);
        run.options.resumed = true;
        for (CellRequest& request : run.jobs[ready.job.job].cells) {
            if (run.is_cancelled && !request.concluded && !request.resumed) request.concluded = Conclusion::cancelled;
        }
        scheduler_->expand(ready.job, run.jobs[ready.job.job]);
    }

    void carry_out(const StartCell& start) {
        CellRequest& request = request_of(start.cell);
        RC_ASSERT(running_.emplace(start.cell, start).second);
        RC_ASSERT(!request.concluded.has_value());
        RC_ASSERT(std::exchange(request.resumed, std::nullopt).has_value() == is_rebuilding_);
        if (is_rebuilding_) return;
        const Run& run = runs_.at(start.cell.job.run);
        RC_ASSERT(request.approval.empty() && run.options.approval.empty());
        std::size_t of_job = 0;
        for (const auto& [ref, other] : running_) {
            if (ref.job == start.cell.job) ++of_job;
            if (const auto& group = request_of(ref).concurrency; ref != start.cell && group && request.concurrency)
                RC_ASSERT(group->group != request.concurrency->group ||
                          runs_.at(ref.job.run).options.scope != run.options.scope);
        }
        RC_ASSERT(of_job <= run.jobs[start.cell.job.job].max_parallel);
        check_fit(start, *request.demand);
    }

    void check_fit(const StartCell& start, const plan::Demand& demand) {
        const Machine& machine = machines_.at(start.machine);
        RC_ASSERT(!closed_.contains(start.machine) && !machine.refusal(demand).has_value());
        RC_ASSERT(start.gpu_ids.size() == demand.resources.gpus);
        for (const auto& id : start.gpu_ids) RC_ASSERT(std::ranges::count(machine.gpus, id, &Gpu::id) == 1);
        Resources held;
        std::uint64_t cells = 0;
        std::set<std::string> gpus;
        for (const auto& [ref, other] : running_) {
            if (other.machine != start.machine) continue;
            const Resources& resources = request_of(ref).demand->resources;
            ++cells;
            held.cpus += resources.cpus;
            held.memory += resources.memory;
            held.exclusive = held.exclusive || resources.exclusive;
            for (const auto& id : other.gpu_ids) RC_ASSERT(gpus.insert(id).second);
        }
        RC_ASSERT(cells <= (held.exclusive ? 1 : machine.slots));
        RC_ASSERT(held.cpus <= machine.cpus && held.memory <= machine.memory);
    }

    void carry_out(const StopCell& stop) { RC_ASSERT(running_.contains(stop.cell)); }
    void carry_out(const CellDropped& dropped) { conclude(dropped.cell, dropped.conclusion); }

    void carry_out(const JobFinished& finished) {
        for (const CellRequest& request : runs_.at(finished.job.run).jobs[finished.job.job].cells)
            RC_ASSERT(request.concluded.has_value());
    }

    void carry_out(const StopRun& stop) {
        if (!runs_.contains(stop.run)) return;
        runs_[stop.run].is_cancelled = true;
        scheduler_->cancel_run(stop.run, {}, stop.at_once, stop.reason);
    }

    void carry_out(const RunFinished& finished) {
        RC_ASSERT(runs_.at(finished.run).expanded.size() == runs_.at(finished.run).jobs.size());
        runs_.erase(finished.run);
    }

    std::unique_ptr<Scheduler> scheduler_ = make_scheduler(wait_limits);
    std::map<MachineId, Machine> machines_;
    std::set<MachineId> closed_;
    std::map<RunId, Run> runs_;
    std::map<CellRef, StartCell> running_;
    Duration now_{};
    bool is_rebuilding_ = false;
};

}  // namespace

TEST_CASE("every run ends and no machine is overcommitted however the fleet changes") {
    CHECK(rc::check([] {
        Churn churn;
        for (std::size_t steps = any_below(120); steps > 0; --steps) churn.step();
        churn.run_to_the_end();
    }));
}

TEST_CASE("a scheduler that is rebuilt at any moment goes on without starting a cell twice") {
    CHECK(rc::check([] {
        Churn churn;
        for (std::size_t crashes = 1 + any_below(3); crashes > 0; --crashes) {
            for (std::size_t steps = any_below(50); steps > 0; --steps) churn.step();
            churn.crash_and_rebuild();
        }
        churn.run_to_the_end();
    }));
}
